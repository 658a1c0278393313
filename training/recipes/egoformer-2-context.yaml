# Stage 2: the context classifier, on EgoCap's votes.
extends: common/egoformer
epochs: 80
batch_size: 8
model:
  pretrained_backbones: [context_backbone]
  # The visual stream is neither trained nor handed over here, so it is as small as can be.
  config: {backbone: test_resnet, encoder_layers: 0, decoder_layers: 1}
objective: {caption: null, context_weight: 1}
optimizer:
  learning_rate: 0
  part_learning_rates: {context_encoder: 1e-4, context_backbone: 1e-5}
  weight_decay: 1e-3
  schedule: step
  drop_every: 20
