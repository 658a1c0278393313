# No refining encoder.
extends: puret
stages:
  cross_entropy:
    model:
      config: {encoder_layers: 0}
