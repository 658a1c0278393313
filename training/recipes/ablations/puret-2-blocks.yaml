# Two blocks.
extends: puret
stages:
  cross_entropy:
    model:
      config: {encoder_layers: 2, decoder_layers: 2}
