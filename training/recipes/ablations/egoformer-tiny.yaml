# The tiny size.
extends: egoformer
stages:
  transformer:
    model:
      config: {backbone: resnet18.tv_in1k}
  captioner:
    model:
      config: {backbone: resnet18.tv_in1k}
