# The context enters through a soft gate.
extends: egoformer
stages:
  captioner:
    model:
      config: {context_fusion: gated}
