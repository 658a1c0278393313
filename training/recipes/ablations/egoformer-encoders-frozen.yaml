# Only the decoder is trained in stage 3.
extends: egoformer
stages:
  captioner:
    optimizer:
      part_learning_rates: {visual_encoder: 0}
