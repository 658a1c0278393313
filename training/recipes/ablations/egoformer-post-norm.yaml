# As the paper describes the model: norms after each sub-layer, and dropout in the word head.
extends: egoformer
model:
  config: {norm_first: false, head_dropout: 0.1}
