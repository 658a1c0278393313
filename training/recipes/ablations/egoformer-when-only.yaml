# The classifier learns "when" alone.
extends: egoformer
stages:
  context:
    model:
      config: {context_heads: [when]}
  captioner:
    model:
      config: {context_heads: [when]}
