"""EgoFormer (Dai et al., "EgoCap and EgoFormer: First-person image captioning with context fusion")."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbone import photo_shapes, pool_grid
from .configuration_egoformer import EgoFormerConfig
from .generation_phrases import KnownPhrases
from .layers import Attention, DecodingStep, FeedForward, Memory, Trace, for_each_caption, sinusoid
from .modeling_captioner import CaptionerBase, EncodedPhotos, Features
from .modeling_egoformer_context import Context, ContextEncoder
from .sentence_bank import CentredEmbedding, unit_variance

_FIRST_TRUST = 0.5  # in the cue words, before training


class Visual(NamedTuple):
    states: Tensor  # (photos, tokens, width)
    positions: Tensor
    mask: Tensor | None


class LayerMemories(NamedTuple):
    visual: Memory | None
    context: Memory | None
    visual_kept: Tensor | None = None  # (photos, 1, 1): false where training hides the visual memory
    evidence: Tensor | None = None  # (photos, vocabulary), for the word head


class Residual(nn.Module):
    """The norm, dropout and skip connection around a sub-layer."""

    def __init__(self, config: EgoFormerConfig) -> None:
        super().__init__()
        self.norm_first = config.norm_first
        self.norm = nn.LayerNorm(config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self, states: Tensor, sublayer: Callable[[Tensor], Tensor], kept: Tensor | None = None
    ) -> Tensor:
        if self.norm_first:
            result = states + self.dropout(sublayer(self.norm(states)))
        else:
            result = self.norm(states + self.dropout(sublayer(states)))
        return result if kept is None else torch.where(for_each_caption(kept, len(states)), result, states)


def _attention(config: EgoFormerConfig) -> Attention:
    return Attention(config.hidden_size, config.num_attention_heads, config.attention_dropout)


def _feed_forward(config: EgoFormerConfig) -> FeedForward:
    return FeedForward(config.hidden_size, config.intermediate_size, config.activation_dropout)


def grid_positions(mask: Tensor, width: int) -> Tensor:
    """Sinusoids of each cell's row and column, as a share of its photo: (photos, cells, width)."""
    rows, columns = mask.cumsum(1).float(), mask.cumsum(2).float()
    shares = (rows / (rows[:, -1:] + 1e-6), columns / (columns[:, :, -1:] + 1e-6))
    return torch.cat([sinusoid(2 * math.pi * share, width // 2) for share in shares], dim=-1).flatten(1, 2)


class VisualEncoderLayer(nn.Module):
    def __init__(self, config: EgoFormerConfig) -> None:
        super().__init__()
        self.self_attention, self.self_residual = _attention(config), Residual(config)
        self.feed_forward, self.feed_forward_residual = _feed_forward(config), Residual(config)

    def forward(self, states: Tensor, positions: Tensor, mask: Tensor | None, trace: Trace) -> Tensor:
        def attend(cells: Tensor) -> Tensor:
            memory = self.self_attention.project(cells, positions, mask)
            return self.self_attention(cells + positions, memory, trace, "attentions")

        return self.feed_forward_residual(self.self_residual(states, attend), self.feed_forward)


class VisualEncoder(nn.Module):
    def __init__(self, config: EgoFormerConfig, backbone_width: int) -> None:
        super().__init__()
        self.pooled_tokens = config.pooled_tokens
        self.projection = nn.Linear(backbone_width, config.hidden_size)
        if config.pooled_tokens:
            self.centred = CentredEmbedding(backbone_width)
            self.pooled_projection = nn.Linear(backbone_width, config.pooled_tokens * config.hidden_size)
        self.layers = nn.ModuleList(VisualEncoderLayer(config) for _ in range(config.encoder_layers))
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(self, features: Features, trace: Trace) -> Visual:
        states = self.projection(features["grid"].flatten(1, 2))  # (photos, cells, width)
        positions = grid_positions(features["grid_mask"], states.shape[-1]).to(states.dtype)
        real = features["grid_mask"].flatten(1)
        if extra := self.pooled_tokens:
            pooled = self.pooled_projection(unit_variance(self.centred(features["pooled"])))
            states = torch.cat([states, pooled.unflatten(-1, (extra, -1))], dim=1)
            positions, real = F.pad(positions, (0, 0, 0, extra)), F.pad(real, (0, extra), value=True)
        mask = None if real.all() else real
        for layer in self.layers:
            trace.add_hidden_state(states)
            states = layer(states, positions, mask, trace)
        states = self.norm(states)
        trace.add_hidden_state(states)
        return Visual(states, positions, mask)


class DecoderLayer(nn.Module):
    def __init__(self, config: EgoFormerConfig, index: int) -> None:
        super().__init__()
        self.index, self.fusion = index, config.context_fusion
        self.self_attention, self.self_residual = _attention(config), Residual(config)
        self.visual_attention, self.visual_residual = _attention(config), Residual(config)
        if config.context_source and self.fusion != "concatenated":
            self.context_attention, self.context_residual = _attention(config), Residual(config)
            if self.fusion == "gated":
                self.context_gate = nn.Linear(2 * config.hidden_size, config.hidden_size)
        self.feed_forward, self.feed_forward_residual = _feed_forward(config), Residual(config)

    def forward(
        self, states: Tensor, positions: Tensor, memories: LayerMemories, step: DecodingStep
    ) -> Tensor:
        def read_words(words: Tensor) -> Tensor:
            memory = step.remember(self.index, self.self_attention.project(words, positions))
            return self.self_attention(words + positions, memory, step.trace, "attentions")

        def read_visual(words: Tensor) -> Tensor:
            return self.visual_attention(words + positions, memories.visual, step.trace, "cross_attentions")

        def read_context(words: Tensor) -> Tensor:
            context = self.context_attention(words, memories.context, step.trace, "context_attentions")
            if self.fusion == "gated":
                context = context * self.context_gate(torch.cat([words, context], dim=-1)).sigmoid()
            return context

        states = self.self_residual(states, read_words)
        if memories.context and self.fusion == "context_first":
            states = self.context_residual(states, read_context)
        if memories.visual:
            states = self.visual_residual(states, read_visual, memories.visual_kept)
        if memories.context and self.fusion != "context_first":
            states = self.context_residual(states, read_context)
        return self.feed_forward_residual(states, self.feed_forward)


class Decoder(nn.Module):
    def __init__(self, config: EgoFormerConfig) -> None:
        super().__init__()
        self.word_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.embedding_norm = nn.LayerNorm(config.hidden_size, eps=1e-12)
        self.dropout = nn.Dropout(config.dropout)
        self.layers: Any = nn.ModuleList(
            DecoderLayer(config, index) for index in range(config.decoder_layers)
        )
        self.norm = nn.LayerNorm(config.hidden_size)
        self.head = nn.Sequential()
        for widths in pairwise([config.hidden_size, *config.head_sizes]):
            self.head.append(nn.Sequential(nn.Linear(*widths), nn.ReLU(), nn.Dropout(config.head_dropout)))

    def forward(self, ids: Tensor, memories: list[LayerMemories], step: DecodingStep) -> Tensor:
        positions = self.position_embeddings(step.positions)
        states = self.dropout(self.embedding_norm(self.word_embeddings(ids) + positions))
        for layer, layer_memories in zip(self.layers, memories, strict=True):
            step.trace.add_hidden_state(states)
            states = layer(states, positions, layer_memories, step)  # (captions, words, width)
        states = self.norm(states)
        step.trace.add_hidden_state(states)
        return self.head(states)


class EgoFormerForConditionalGeneration(CaptionerBase):
    """A Transformer captioner whose decoder reads two memories: the photo, and the photo's context."""

    config_class = EgoFormerConfig

    def __init__(self, config: EgoFormerConfig) -> None:
        super().__init__(config)
        width = self._add_backbone().width
        self.visual_encoder = VisualEncoder(config, width)
        self.has_context_backbone = config.sees_context and config.context_backbone is not None
        if self.has_context_backbone:
            width = self._add_backbone("context_backbone").width
        self.context_encoder = ContextEncoder(config, width)
        self.decoder = Decoder(config)
        width = [config.hidden_size, *config.head_sizes][-1]
        self.lm_head = nn.Linear(width, config.vocab_size)
        if config.cue_words:
            self.cue_gate = nn.Linear(width, 1)
        if config.phrase_table_bytes:
            self.known_phrases = KnownPhrases(config.phrase_table_bytes)
        self.post_init()

    def extract_features(
        self,
        pixel_values: Tensor,
        pixel_mask: Tensor | None = None,
        context_pixel_values: Tensor | None = None,
    ) -> Features:
        features = super().extract_features(pixel_values, pixel_mask)
        if self.has_context_backbone:
            if context_pixel_values is None:
                context_pixel_values = self._derive_context_pixels(pixel_values, pixel_mask)
            grid, class_tokens, pooled = self.context_backbone(
                context_pixel_values.to(features["grid"].dtype)
            )
            grid = pool_grid(grid, self.config.context_grid_size).flatten(1, 2)
            features |= {"context_tokens": torch.cat([class_tokens, grid], dim=1), "context_pooled": pooled}
        return features

    def _derive_context_pixels(self, pixel_values: Tensor, pixel_mask: Tensor | None) -> Tensor:
        photos = list(pixel_values.float())
        if pixel_mask is not None:
            shapes = photo_shapes(pixel_mask)
            photos = [
                photo[:, :height, :width] for photo, (height, width) in zip(photos, shapes, strict=True)
            ]
        size = self.config.context_image_size
        return torch.cat(
            [F.interpolate(photo[None], size, mode="bilinear", antialias=True) for photo in photos]
        )

    def encode_context(self, features: Features, context_labels: Tensor | None) -> Context:
        """In training, `features["own_sentence"]` keeps a photo from finding its own caption in the bank."""
        tokens, mask = features.get("context_tokens"), None
        if tokens is None:  # one backbone feeds both streams
            grid = features["grid"]
            if size := self.config.context_grid_size:
                shapes = zip(grid, photo_shapes(features["grid_mask"]), strict=True)
                grid = torch.cat(
                    [pool_grid(one[None, :rows, :columns], size) for one, (rows, columns) in shapes]
                )
            elif self.config.context_source == "image" and not features["grid_mask"].all():
                mask = F.pad(
                    features["grid_mask"].flatten(1), (features["class_tokens"].shape[1], 0), value=True
                )
            tokens = torch.cat([features["class_tokens"], grid.flatten(1, 2)], dim=1)
        pooled = features.get("context_pooled", features["pooled"])
        words, left_out = self.decoder.word_embeddings, features.get("own_sentence")
        context = self.context_encoder(tokens, pooled, context_labels, words, left_out)
        return context if mask is None else context._replace(mask=mask)

    def encode_features(
        self, features: Features, context_labels: Tensor | None, trace: Trace
    ) -> EncodedPhotos:
        visual = self.visual_encoder(features, trace)
        context = self.encode_context(features, context_labels)
        return EncodedPhotos(
            last_hidden_state=visual.states,
            memories=self.project_memories(visual, context),
            context_hidden_state=context.states,
            context_logits=context.logits,
        )

    def project_memories(self, visual: Visual | None, context: Context) -> list[LayerMemories]:
        """Each decoder layer's keys and values. A sentence without a photo has only a context."""
        kept = None
        if visual and self.training and self.config.visual_dropout:
            kept = torch.rand(len(visual.states), 1, 1, device=self.device) >= self.config.visual_dropout
        if visual and context.states is not None and self.config.context_fusion == "concatenated":
            masks = [
                torch.ones_like(states[..., 0], dtype=torch.bool) if mask is None else mask
                for states, mask in ((visual.states, visual.mask), (context.states, context.mask))
            ]
            positions = F.pad(visual.positions, (0, 0, 0, context.states.shape[1]))
            visual = Visual(
                torch.cat([visual.states, context.states], dim=1), positions, torch.cat(masks, dim=1)
            )
            context = Context(None)
        return [
            LayerMemories(
                layer.visual_attention.project(*visual) if visual else None,
                None
                if context.states is None
                else layer.context_attention.project(context.states, None, context.mask),
                kept,
                context.evidence,
            )
            for layer in self.decoder.layers
        ]

    def decode(self, ids: Tensor, memories: list[LayerMemories], step: DecodingStep) -> Tensor:
        states = self.decoder(ids, memories, step)
        if (weight := self.config.context_only_weight) and not self.training:
            second_step = replace(step, first_slot=step.first_slot + len(memories), trace=Trace())
            context_only = self.decoder(ids, [layer._replace(visual=None) for layer in memories], second_step)
            states = (
                1 - weight
            ) * states + weight * context_only  # the head is linear: this mixes the logits
        logits = self.lm_head(states)
        if (evidence := memories[0].evidence) is None:
            return logits
        # The gate decides at each word how far to trust the cues: much for a noun, little for "the".
        gates = _FIRST_TRUST + self.cue_gate(states) / 4
        return logits.addcmul_(gates, for_each_caption(evidence, len(ids))[:, None].to(logits.dtype))
