# Stage 1: the plain Transformer, on COCO.
extends: common/pretraining
model:
  config: {context_source: null, context_heads: []}
  images: {context_size: null}
