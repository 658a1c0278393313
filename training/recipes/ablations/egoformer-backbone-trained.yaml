# The ResNet is trained in stage 3 too.
extends: egoformer
stages:
  captioner:
    optimizer:
      part_learning_rates: {backbone: 1e-6}
