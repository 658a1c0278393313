# The classifier learns "whom" alone.
extends: egoformer
stages:
  context:
    model:
      config: {context_heads: [whom]}
  captioner:
    model:
      config: {context_heads: [whom]}
