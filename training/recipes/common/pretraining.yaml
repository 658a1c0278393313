# The settings for training on COCO, whatever the model.
extends: common/egoformer
epochs: 30
batch_size: 32
photos: {captions_each: 1, augment: true}
optimizer:
  learning_rate: 1e-4
  part_learning_rates:
    backbone: 1e-5
    backbone.model.conv1: 0
    backbone.model.bn1: 0
    backbone.model.layer1: 0
  clip_norm: 0.1
  schedule: step
  drop_every: 20
