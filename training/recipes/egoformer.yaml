# EgoFormer's three stages. Give EgoCap as data=PATH, and COCO as stages.transformer.data=PATH.
stages:
  transformer:
    extends: egoformer-1-transformer
  context:
    extends: egoformer-2-context
  captioner:
    extends: egoformer-3-captioner
    model:
      take:
        transformer: {source: "stage:transformer", parts: [backbone, visual_encoder, decoder, lm_head]}
        context: {source: "stage:context", parts: [context_backbone, context_encoder]}
    optimizer:
      part_learning_rates: {context_encoder: 0}
