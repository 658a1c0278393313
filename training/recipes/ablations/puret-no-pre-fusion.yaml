# No pre-fusion.
extends: puret
stages:
  cross_entropy:
    model:
      config: {pre_fusion: false}
