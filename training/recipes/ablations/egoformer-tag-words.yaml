# The tags as four synonyms each: true ones in training, the classifier's afterwards.
extends: egoformer
stages:
  captioner:
    model:
      config: {context_source: tag_words}
    optimizer:
      part_learning_rates: {context_encoder: 1e-5, context_encoder.projection: 0, context_encoder.classifier: 0}
