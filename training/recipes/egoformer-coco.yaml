# EgoFormer on COCO, which has no tags: stage 1's settings, with ImageNet's ViT as the context.
extends: common/pretraining
model:
  config: {context_heads: []}
optimizer:
  part_learning_rates: {context_backbone: 0}
