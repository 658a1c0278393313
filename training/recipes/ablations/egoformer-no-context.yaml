# The plain Transformer.
extends: egoformer
stages:
  context: null
  captioner:
    model:
      take: {context: null}
      config: {context_source: null, context_heads: []}
