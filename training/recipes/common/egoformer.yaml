# What EgoFormer's stages share. The model's other settings default to the paper's full size.
seed: 42
workers: 4
model:
  type: egoformer
  config: {padded_canvas: true}
  images: {image_size: 299, keep_aspect_ratio: true, context_size: 224}
vocabulary: {tokenizer: google-bert/bert-base-uncased}
optimizer: {weight_decay: 1e-4}
