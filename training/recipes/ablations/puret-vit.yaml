# A ViT's grid, pooled to 12 x 12.
extends: puret
stages:
  cross_entropy:
    model:
      config: {backbone: vit_base_patch16_384.augreg_in21k_ft_in1k, grid_size: 12}
      images: {image_mean: [0.5, 0.5, 0.5], image_std: [0.5, 0.5, 0.5]}
