# PureT's first stage, on Karpathy's split of COCO. The model's settings default to the paper's.
seed: 1234
epochs: 20
batch_size: 10
workers: 4
model:
  type: puret
  images: {image_size: 384, image_mean: [0.485, 0.456, 0.406], image_std: [0.229, 0.224, 0.225]}
  config: {max_position_embeddings: 17}
  generation: {num_beams: 5, length_penalty: 0.0, max_length: 18}
vocabulary: {min_count: 6}
photos: {captions_each: 5}
objective: {label_smoothing: 0.1}
optimizer:
  learning_rate: 4.42e-4  # (512 x 10,000) ^ -0.5
  part_learning_rates: {backbone: 0}
  betas: [0.9, 0.98]
  eps: 1e-9
  clip_value: 0.1
  schedule: inverse_sqrt
  warmup: 10000
