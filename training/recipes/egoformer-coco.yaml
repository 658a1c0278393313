# EgoFormer on COCO, which has no tags: stage 1's settings, with ImageNet's ViT as the context.
extends: common/pretraining
optimizer:
  part_learning_rates: {context_backbone: 0}
