"""EgoFormer's public class: the paper's model, with those of the starter's parts that its config turns on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from warnings import warn

import torch
from torch import Tensor, nn
from transformers import GenerationConfig, LogitsProcessor
from transformers.utils import ModelOutput

from .bank_context import BankContext, BankContextEncoder
from .caption_rater import CaptionRater
from .configuration_egoformer_starter import EgoFormerConfig
from .generation_phrases import KnownPhrases, UnknownPhrasePenalty
from .generation_verified import verified_search, verifies
from .layers import DecodingStep, Trace, for_each_caption, select_photos
from .modeling_captioner import EncodedPhotos, Features
from .modeling_egoformer import Decoder, DecoderLayer, LayerMemories, PaperEgoFormer, Visual, VisualEncoder
from .modeling_egoformer_context import Context, ContextEncoder
from .plain_embeddings import PlainDecoder, PlainVisualEncoder
from .pooled_tokens import PooledTokensEncoder
from .verifier import Verifier

_FIRST_TRUST = 0.5  # in the cue words, before training
_BANK_LEFT_BEHIND = (
    "the backbone is being trained, but the sentence bank only fits it as it was. Freeze it with "
    'model.backbone.requires_grad_(False), or give LoraConfig exclude_modules="backbone.*"'
)


@dataclass
class StarterPhotos(EncodedPhotos):
    bank_cosines: Tensor | None = None  # (photos, sentences)


@dataclass(frozen=True)
class StarterMemories(LayerMemories):
    visual_kept: Tensor | None  # (photos, 1, 1): false where training hides the visual memory
    evidence: Tensor | None  # (photos, vocabulary), for the word head


class VisualDropoutLayer(DecoderLayer):
    def attend_to_photo(
        self, states: Tensor, positions: Tensor, memories: LayerMemories, trace: Trace
    ) -> Tensor:
        attended = super().attend_to_photo(states, positions, memories, trace)
        if isinstance(memories, StarterMemories) and memories.visual_kept is not None:
            return torch.where(for_each_caption(memories.visual_kept, len(states)), attended, states)
        return attended


class EgoFormerForConditionalGeneration(PaperEgoFormer):
    """With the default config, this is `PaperEgoFormer` and nothing more."""

    config_class = EgoFormerConfig
    config: EgoFormerConfig
    context_encoder: BankContextEncoder  # where `config.has_bank`; otherwise the paper's

    def __init__(self, config: EgoFormerConfig) -> None:
        super().__init__(config)

    def build_visual_encoder(self, backbone_width: int) -> VisualEncoder:
        if self.config.plain_embeddings:
            return PlainVisualEncoder(self.config, backbone_width)
        encoder = PooledTokensEncoder if self.config.pooled_tokens else VisualEncoder
        return encoder(self.config, backbone_width)

    def build_context_encoder(self, backbone_width: int) -> ContextEncoder:
        encoder = BankContextEncoder if self.config.has_bank else ContextEncoder
        return encoder(self.config, backbone_width)

    def build_decoder(self) -> Decoder:
        decoder = PlainDecoder if self.config.plain_embeddings else Decoder
        return decoder(self.config, VisualDropoutLayer if self.config.visual_dropout else DecoderLayer)

    def add_layers(self) -> None:
        super().add_layers()
        if self.config.cue_words:
            self.cue_gate = nn.Linear(self.lm_head.in_features, 1)
        size = self.config.phrase_table_bytes
        self.known_phrases = KnownPhrases(size) if size else None
        if members := self.config.verifier_members:
            self.verifier = Verifier(members, self.config.verifier_words)

    def encode_features(
        self, features: Features, context_labels: Tensor | None, trace: Trace, left_out: Tensor | None = None
    ) -> EncodedPhotos:
        """`left_out` is a row of the bank for each photo, or -1: in training, that of its own caption."""
        if not self.config.has_bank:
            return super().encode_features(features, context_labels, trace)
        visual = self.visual_encoder(features, trace)
        context = self.context_encoder(features, context_labels, self.embed_words, left_out)
        return StarterPhotos(
            last_hidden_state=visual.states,
            memories=self.project_memories(visual, context),
            context_hidden_state=context.states,
            context_logits=context.logits,
            bank_cosines=context.cosines,
        )

    def project_memories(self, visual: Visual | None, context: Context) -> list[LayerMemories]:
        kept = None
        if visual and self.training and self.config.visual_dropout:
            kept = torch.rand(len(visual.states), 1, 1, device=self.device) >= self.config.visual_dropout
        evidence = context.evidence if isinstance(context, BankContext) else None
        return [
            StarterMemories(layer.visual, layer.context, kept, evidence)
            for layer in super().project_memories(visual, context)
        ]

    def decode(self, ids: Tensor, memories: list[StarterMemories], step: DecodingStep) -> Tensor:  # type: ignore[override]
        states = self.decoder(ids, memories, step)
        if (weight := self.config.context_only_weight) and not self.training:
            second_step = replace(step, first_slot=step.first_slot + len(memories), trace=Trace())
            context_only = self.decoder(ids, [replace(layer, visual=None) for layer in memories], second_step)
            states = (1 - weight) * states + weight * context_only  # as `lm_head` is linear, so mix logits
        logits = self.lm_head(states)
        if (evidence := memories[0].evidence) is None:
            return logits
        # The gate decides at each word how far to trust the cues: much for a noun, little for "the".
        gates = _FIRST_TRUST + self.cue_gate(states) / 4
        return logits.addcmul_(gates, for_each_caption(evidence, len(ids))[:, None].to(logits.dtype))

    def allow_new_wording(self) -> None:
        super().allow_new_wording()
        *_, banks_backbone = self.backbones()
        if self.config.has_bank and banks_backbone.training:
            warn(_BANK_LEFT_BEHIND, stacklevel=1)

    def logits_processors(self, encoded: EncodedPhotos, settings: GenerationConfig) -> list[LogitsProcessor]:
        processors = super().logits_processors(encoded, settings)
        if self.known_phrases and (penalty := getattr(settings, "unknown_phrase_penalty", None)):
            processors.append(UnknownPhrasePenalty(self.known_phrases, penalty))
        return processors

    def search(
        self, encoded: EncodedPhotos, settings: GenerationConfig, **options: Any
    ) -> Tensor | ModelOutput:
        search = partial(super().search, encoded, settings)
        if self.config.verifier_members and verifies(settings, options):
            return verified_search(self.rater(encoded), search, settings, options)
        return search(**options)

    @torch.no_grad()
    def caption_confidence(self, encoded: EncodedPhotos, ids: Tensor, prompt_length: int = 1) -> list[float]:
        """Where the verifier chooses the captions, its estimate that each is wholly right."""
        if self.config.verifier_members and getattr(self.generation_config, "verify", False):
            return self.rater(encoded).chances_of_being_right(ids)
        return super().caption_confidence(encoded, ids, prompt_length)

    def rater(self, encoded: EncodedPhotos) -> CaptionRater:
        # The search leaves these for `caption_confidence`.
        known_chances = encoded.__dict__.setdefault("known_chances", {})

        def decode(photos: list[int], ids: Tensor, step: DecodingStep) -> Tensor:
            return self.decode(ids, select_photos(encoded.memories, ids.new_tensor(photos)), step)

        return CaptionRater(
            self.verifier,
            self.context_encoder.sentences.index(self.config.word_classes or {}),
            encoded["bank_cosines"].cpu().numpy(),
            decode,
            self.config,
            encoded["bank_cosines"].device,
            known_chances,
        )
