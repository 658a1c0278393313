# A small EgoFormer on one frozen SigLIP, for comparing ways to use context on a CPU.
# benchmarks/context_study.py runs it once for each variant.
epochs: 4
validate_every: 2
batch_size: 16
model:
  type: egoformer
  config:
    backbone: google/siglip-base-patch16-224
    grid_size: 7
    encoder_layers: 0
    decoder_layers: 2
    hidden_size: 128
    num_attention_heads: 2
    intermediate_size: 256
    max_position_embeddings: 24
    attention_dropout: 0.0
    activation_dropout: 0.0
    head_sizes: []
    tie_word_embeddings: true
    context_backbone: null
    context_grid_size: 2
    context_tokens: 4
  images: {image_size: 224}
  generation: {num_beams: 3, max_length: 20}
vocabulary: {min_count: 4}
objective: {context_weight: 0.3}
optimizer:
  learning_rate: 2e-3
  part_learning_rates: {backbone: 0}
  betas: [0.9, 0.98]
  weight_decay: 0.1
  clip_norm: 1.0
  schedule: linear
  warmup: 0.05
