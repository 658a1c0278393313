# A whole PureT that trains in seconds on a CPU and downloads nothing.
epochs: 2
batch_size: 8
mixed_precision: "no"
model:
  type: puret
  pretrained_backbones: false
  config:
    backbone: swin_tiny_patch4_window7_224
    backbone_options: {img_size: 56, embed_dim: 8, depths: [2, 2], num_heads: [1, 2]}
    window_size: 4
    shift_size: 2
    encoder_layers: 2
    decoder_layers: 2
    hidden_size: 32
    num_attention_heads: 2
    intermediate_size: 64
    max_position_embeddings: 24
  images: {image_size: 56}
photos: {limit: 256, validation_limit: 32}
objective: {label_smoothing: 0.1}
optimizer:
  learning_rate: 3e-3
  part_learning_rates: {backbone: 0}
