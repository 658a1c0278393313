# The PureT starter, on Flickr8k: cross-entropy, then SCST.
stages:
  cross_entropy:
    extends: puret-starter-cross-entropy
  scst:
    extends: puret-2-scst
    epochs: 3
    batch_size: 32
    workers: 0
    model: {start_from: "stage:cross_entropy"}
    optimizer: {learning_rate: 1e-4, schedule: linear, warmup: 0.05, clip_norm: 1.0}
