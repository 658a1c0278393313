# The first stage of the PureT starter: a narrow PureT on a small frozen backbone.
epochs: 7
batch_size: 16
model:
  type: puret
  config:
    backbone: facebook/dinov2-small
    grid_size: 8
    window_size: 4
    shift_size: 2
    encoder_layers: 1
    decoder_layers: 2
    hidden_size: 256
    num_attention_heads: 4
    intermediate_size: 512
    max_position_embeddings: 24
    tie_word_embeddings: true
  images: {image_size: 224, image_mean: [0.485, 0.456, 0.406], image_std: [0.229, 0.224, 0.225]}
  generation: {num_beams: 3, length_penalty: 0.0, max_length: 20}
vocabulary: {min_count: 5}
objective: {label_smoothing: 0.1}
optimizer:
  learning_rate: 8e-4
  part_learning_rates: {backbone: 0}
  betas: [0.9, 0.98]
  weight_decay: 0.1
  clip_norm: 1.0
  schedule: linear
  warmup: 0.08
