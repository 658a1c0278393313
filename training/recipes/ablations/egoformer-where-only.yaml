# The classifier learns "where" alone.
extends: egoformer
stages:
  context:
    model:
      config: {context_heads: [where]}
  captioner:
    model:
      config: {context_heads: [where]}
