# A whole EgoFormer that trains in seconds on a CPU and downloads nothing.
epochs: 2
batch_size: 8
mixed_precision: "no"
model:
  type: egoformer
  pretrained_backbones: false
  config:
    backbone: test_resnet
    context_backbone: test_vit
    context_backbone_options: {img_size: 64, depth: 1}
    context_tokens: 17
    encoder_layers: 1
    decoder_layers: 2
    hidden_size: 32
    num_attention_heads: 2
    intermediate_size: 64
    head_sizes: [32]
    max_position_embeddings: 24
  images: {image_size: 64, keep_aspect_ratio: true, context_size: 64}
vocabulary: {keep_case_and_punctuation: true}
photos: {limit: 256, validation_limit: 32}
objective: {context_weight: 0.5}
optimizer: {learning_rate: 3e-3, clip_norm: 1.0}
