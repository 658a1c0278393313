# The context is read before the visual tokens.
extends: egoformer
stages:
  captioner:
    model:
      config: {context_fusion: context_first}
