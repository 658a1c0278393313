# Four blocks.
extends: puret
stages:
  cross_entropy:
    model:
      config: {encoder_layers: 4, decoder_layers: 4}
