# PureT's second stage. Alone, it needs model.start_from=DIR. The paper's baseline is scst_baseline=greedy.
seed: 1234
epochs: 30
batch_size: 10
workers: 4
objective: {caption: scst, scst_samples: 5, scst_baseline: leave_one_out}
optimizer:
  learning_rate: 5e-6
  part_learning_rates: {backbone: 0}
