# The context is concatenated to the visual sequence.
extends: egoformer
stages:
  captioner:
    model:
      config: {context_fusion: concatenated}
