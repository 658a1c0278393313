# The small size.
extends: egoformer
stages:
  transformer:
    model:
      config: {backbone: resnet50.tv_in1k}
  captioner:
    model:
      config: {backbone: resnet50.tv_in1k}
