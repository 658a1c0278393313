# Stage 3: the whole model, on EgoCap. `egoformer` runs it with the hand-overs from stages 1 and 2.
extends: common/egoformer
epochs: 80
batch_size: 2  # ten captions; the authors take eight
photos: {augment: true}
optimizer:
  learning_rate: 1e-5
  part_learning_rates:
    backbone: 0
    context_backbone: 0
  clip_norm: 0.1
  schedule: linear
  warmup: 0.3
