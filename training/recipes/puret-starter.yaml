# The PureT starter, on Flickr8k: cross-entropy, then SCST.
stages:
  cross_entropy:
    extends: puret-starter-cross-entropy
  scst:
    extends: puret-2-scst
    epochs: 6
    batch_size: 32
    workers: 0
    model: {start_from: "stage:cross_entropy"}
    objective: {scst_temperature: 0.6}
    optimizer: {learning_rate: 6e-5, schedule: linear, warmup: 0.02, clip_norm: 1.0}
