# No classifier stage: the context is ImageNet's ViT as it is.
extends: egoformer
stages:
  context: null
  captioner:
    model:
      take: {context: null}
    optimizer:
      part_learning_rates: {context_encoder: 1e-5}
