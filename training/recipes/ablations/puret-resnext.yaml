# ResNeXt-101's grid, at 12 x 12.
extends: puret
stages:
  cross_entropy:
    model:
      config: {backbone: resnext101_32x8d.tv_in1k, grid_size: 12}
