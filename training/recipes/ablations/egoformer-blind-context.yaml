# The context ViT starts without ImageNet weights.
extends: egoformer
stages:
  context:
    model: {pretrained_backbones: false}
