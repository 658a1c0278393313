"""Where each of our tensors stands in the authors' files: substitutions from our keys to theirs."""

EGOFORMER_IGNORED = r"num_batches_tracked$"
EGOFORMER_RENAMES = [
    (r"^backbone\.model\.", "backbone.0.body."),
    # The context ViT has the names of transformers 4.23.
    (r"^context_backbone\.model\.", "transformer.ctx_encoder1.body.vit."),
    (r"vit\.layers\.", "vit.encoder.layer."),
    (r"\.attention\.q_proj", ".attention.attention.query"),
    (r"\.attention\.k_proj", ".attention.attention.key"),
    (r"\.attention\.v_proj", ".attention.attention.value"),
    (r"\.attention\.o_proj", ".attention.output.dense"),
    (r"\.mlp\.fc1", ".intermediate.dense"),
    (r"\.mlp\.fc2", ".output.dense"),
    (r"^context_encoder\.projection", "transformer.ctx_encoder2"),
    (r"^visual_encoder\.projection", "input_proj"),
    (r"^(visual_encoder\..*)feed_forward_residual\.norm", r"\1norm2"),
    (r"^visual_encoder\.", "transformer.encoder."),
    (r"^decoder\.(word|position)_embeddings", r"transformer.embeddings.\1_embeddings"),
    (r"^decoder\.embedding_norm", "transformer.embeddings.LayerNorm"),
    (r"^decoder\.head\.(\d)\.0", r"mlp.layers.\1"),
    (r"^lm_head", "mlp.layers.2"),
    (r"^decoder\.", "transformer.decoder."),
    (r"self_residual\.norm", "norm1"),
    (r"visual_residual\.norm", "norm2"),
    (r"context_residual\.norm", "norm20"),
    (r"feed_forward_residual\.norm", "norm3"),
    (r"feed_forward\.fc", "linear"),
    (r"self_attention", "self_attn"),
    (r"visual_attention", "multihead_attn"),
    (r"context_attention", "multihead_attn2"),
    (r"\.[qkv]_proj\.", ".in_proj_"),
    (r"\.o_proj\.", ".out_proj."),
]

PURET_IGNORED = r"(relative_position_index|attn_mask|pos_embed\.weight)$"
PURET_RENAMES = [
    (r"^backbone\.model\.", "backbone."),
    # timm merges patches at the start of a stage, and the original Swin at the end of the one before.
    *((rf"layers\.{stage}\.downsample", f"layers.{stage - 1}.downsample") for stage in (1, 2, 3)),
    (r"^visual_encoder\.projection", "att_embed.0"),
    (r"^visual_encoder\.", "encoder."),
    (r"window_attention\.attention", "encoder_attn"),
    (r"window_attention\.position_bias", "encoder_attn.relative_position_bias_table"),
    (r"attention_norm|self_norm", "layer_norm1"),
    (r"^(encoder\..*)feed_forward_norm", r"\1layer_norm2"),
    (r"cross_norm", "layer_norm2"),
    (r"feed_forward_norm", "layer_norm3"),
    (r"feed_forward", "ff_layer"),
    (r"fusion_norm", "fuse_layer_norm"),
    (r"\.fusion\.", ".fuse_layer.0."),
    (r"self_attention", "word_attn"),
    (r"cross_attention", "cross_att"),
    (r"\.([qkvo])_proj\.", r".\1_linear."),
    (r"word_embeddings", "word_embed"),
    (r"^lm_head", "decoder.generator"),
]
