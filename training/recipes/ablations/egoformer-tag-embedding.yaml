# The tags as a learned 3 x 3 embedding: true ones in training, the classifier's afterwards.
extends: egoformer
stages:
  captioner:
    model:
      config: {context_source: tag_embedding}
    optimizer:
      part_learning_rates: {context_encoder: 1e-5, context_encoder.projection: 0, context_encoder.classifier: 0}
