# One block.
extends: puret
stages:
  cross_entropy:
    model:
      config: {encoder_layers: 1, decoder_layers: 1}
