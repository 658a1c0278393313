"""A context encoder whose memory is what the sentence bank knows of a photo."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from .bank_sentences import BankSentences
from .configuration_egoformer_starter import EgoFormerConfig
from .cue_words import CueWords
from .layers import WordLookup, unit_variance
from .modeling_captioner import Features
from .modeling_egoformer_context import Context, ContextEncoder, context_embeddings
from .sentence_bank import ModalityGap, SentenceBank


@dataclass(frozen=True, kw_only=True)
class BankContext(Context):
    cosines: Tensor  # (photos, sentences)
    evidence: Tensor | None  # (photos, vocabulary), with cue words


class BankContextEncoder(ContextEncoder):
    config: EgoFormerConfig

    def __init__(self, config: EgoFormerConfig, backbone_width: int) -> None:
        super().__init__(config, backbone_width)
        width = config.hidden_size
        self.bank = SentenceBank(config.bank_size, config.bank_rank, backbone_width, config.bank_sharpness)
        self.bank_projection = nn.Linear(config.bank_rank, config.bank_tokens * width)
        self.gap = ModalityGap(config.bank_rank)
        if config.cue_words:
            self.cues = CueWords(config.bank_size, config.cue_words, width)
        if config.verifier_members:
            self.sentences = BankSentences(config.bank_size)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, features: Features, labels: Tensor | None, words: WordLookup, left_out: Tensor | None = None
    ) -> BankContext:
        logits = super().forward(features, labels, words).logits
        places = self.bank.place(context_embeddings(features))
        return replace(self.look_up(places, words, left_out), logits=logits)

    def look_up(self, places: Tensor, words: WordLookup, left_out: Tensor | None) -> BankContext:
        """What the bank knows of real or imagined photos, as memory tokens."""
        neighbours, evidence = self.bank(places, left_out), None
        tokens = self.bank_projection(unit_variance(self.bank.blend(neighbours)))
        tokens = tokens.unflatten(-1, (self.config.bank_tokens, -1))
        if self.config.cue_words:
            cue_tokens, evidence = self.cues(neighbours, words, self.config.vocab_size)
            tokens = torch.cat([tokens, cue_tokens], dim=1)
        return BankContext(self.norm(tokens), cosines=neighbours.cosines, evidence=evidence)
