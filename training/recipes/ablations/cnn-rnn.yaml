# Show and Tell, through the same two captioning stages as the plain Transformer.
model:
  type: cnn-rnn
  images: {context_size: null}
stages:
  pretraining:
    extends: common/pretraining
  captioner:
    extends: egoformer-3-captioner
    model:
      take:
        pretraining: {source: "stage:pretraining", parts: [backbone, visual_encoder, decoder, lm_head]}
