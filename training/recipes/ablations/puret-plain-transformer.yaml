# Global attention and no pre-fusion.
extends: puret
stages:
  cross_entropy:
    model:
      config: {window_size: null, pre_fusion: false}
