# Teaches the EgoFormer starter to say the sentences in sentences.files. It needs no photos.
epochs: 4
batch_size: 32
model: {start_from: egoformer}
sentences: {rehearsal: 1000}
objective: {label_smoothing: 0.1}
optimizer:
  learning_rate: 1e-4
  part_learning_rates: {backbone: 0, context_backbone: 0, decoder.word_embeddings: 5e-4}
  clip_norm: 1.0
  schedule: linear
  warmup: 0.1
