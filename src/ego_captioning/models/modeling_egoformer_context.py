"""EgoFormer's context stream: the where/when/whom heads, and the memory that the decoder reads."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_egoformer import EgoFormerConfig
from .context_tags import CLASS_COUNT, CONTEXT_CLASSES, NOT_APPLICABLE
from .cue_words import CueWords
from .modeling_captioner import context_distributions
from .sentence_bank import CentredEmbedding, ModalityGap, SentenceBank, unit_variance


class Context(NamedTuple):
    states: Tensor | None  # (photos, tokens, width)
    mask: Tensor | None = None
    logits: dict[str, Tensor] | None = None
    evidence: Tensor | None = None  # for each word of the vocabulary


class ContextClassifier(nn.Module):
    def __init__(self, config: EgoFormerConfig, backbone_width: int) -> None:
        super().__init__()
        self.trunk, width = nn.Sequential(), backbone_width
        if config.context_classifier == "tokens":
            flat_width, width = config.context_tokens * config.hidden_size, config.hidden_size
            self.trunk = nn.Sequential(
                nn.Flatten(),
                nn.Linear(flat_width, 2 * width),
                nn.ReLU(),
                nn.Linear(2 * width, width),
                nn.ReLU(),
            )
        self.dropout = nn.Dropout(config.dropout)
        self.heads = nn.ModuleDict({head: nn.Linear(width, CLASS_COUNT) for head in config.context_heads})

    def forward(self, states: Tensor) -> dict[str, Tensor]:
        states = self.dropout(self.trunk(states))
        return {name: head(states) for name, head in self.heads.items()}


class ContextEncoder(nn.Module):
    def __init__(self, config: EgoFormerConfig, backbone_width: int) -> None:
        super().__init__()
        self.config = config
        source, width = config.context_source, config.hidden_size
        self.classifies_tokens = bool(config.context_heads) and config.context_classifier == "tokens"
        self.projects_tokens = source == "image" or self.classifies_tokens
        if self.projects_tokens:
            self.projection = nn.Linear(backbone_width, width)
        if config.context_heads and not self.classifies_tokens:
            self.centred = CentredEmbedding(backbone_width)
        if config.context_heads:
            self.classifier = ContextClassifier(config, backbone_width)
        if source == "sentence_bank":
            self.bank = SentenceBank(
                config.bank_size, config.bank_rank, backbone_width, config.bank_sharpness
            )
            self.bank_projection = nn.Linear(config.bank_rank, config.bank_tokens * width)
            self.gap = ModalityGap(config.bank_rank)
            if config.cue_words:
                self.cues = CueWords(config.bank_size, config.cue_words, width)
        if source == "tag_embedding":
            self.tag_embeddings = nn.Embedding(len(CONTEXT_CLASSES) * CLASS_COUNT, width)
        if source == "tag_words" and not config.tag_word_ids:
            raise ValueError('context_source="tag_words" needs tag_word_ids')
        if source not in ("image", None):
            self.norm = nn.LayerNorm(width)

    def forward(
        self, tokens: Tensor, pooled: Tensor, labels: Tensor | None, words: nn.Module, left_out: Tensor | None
    ) -> Context:
        logits = None
        if self.projects_tokens:
            tokens = F.relu(self.projection(tokens))
        if self.classifies_tokens:
            if tokens.shape[1] != self.config.context_tokens:
                raise ValueError(
                    f"the context backbone gives {tokens.shape[1]} tokens: set context_tokens to that"
                )
            logits = self.classifier(tokens)
        elif self.config.context_heads:
            logits = self.classifier(unit_variance(self.centred(pooled)))

        match self.config.context_source:
            case "image":
                return Context(tokens, None, logits)
            case "sentence_bank":
                return self.look_up(self.bank.place(pooled), words, left_out)._replace(logits=logits)
            case "tag_embedding":
                offsets = torch.arange(len(CONTEXT_CLASSES), device=pooled.device) * CLASS_COUNT
                return Context(
                    self.norm(self.tag_embeddings(_tags(labels, logits, pooled) + offsets)), None, logits
                )
            case "tag_words":
                ids = self._tag_words(_tags(labels, logits, pooled))
                return Context(self.norm(words(ids.clamp(min=0))), ids >= 0, logits)
        return Context(None, None, logits)

    def look_up(self, places: Tensor, words: nn.Module, left_out: Tensor | None) -> Context:
        """What the bank knows of real or imagined photos, as memory tokens."""
        neighbours = self.bank(places, left_out)
        tokens = self.bank_projection(unit_variance(self.bank.blend(neighbours)))
        tokens = tokens.unflatten(-1, (self.config.bank_tokens, -1))
        if not self.config.cue_words:
            return Context(self.norm(tokens))
        cues = self.cues(neighbours, words)
        return Context(self.norm(torch.cat([tokens, cues.tokens], dim=1)), evidence=cues.evidence)

    def _tag_words(self, tags: Tensor) -> Tensor:
        """The tags' synonyms, padded with -1. The start token leads, so that there is always one to read."""
        rows = []
        for photo_tags in tags.tolist():
            ids = [self.config.bos_token_id]
            for head, tag in zip(CONTEXT_CLASSES, photo_tags, strict=True):
                if tag != NOT_APPLICABLE and head in (self.config.tag_word_ids or {}):
                    ids += (self.config.tag_word_ids or {})[head][tag]
            rows.append(tags.new_tensor(ids))
        return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)


def _tags(labels: Tensor | None, logits: dict[str, Tensor] | None, photos: Tensor) -> Tensor:
    """(photos, 3): the true class where it is known, else the predicted one, else "na"."""
    tags = torch.full((len(photos), len(CONTEXT_CLASSES)), NOT_APPLICABLE, device=photos.device)
    for index, head in enumerate(CONTEXT_CLASSES):
        if logits and head in logits:
            tags[:, index] = logits[head].argmax(-1)
    if labels is None:
        return tags
    votes = context_distributions(labels)
    return torch.where(votes.sum(-1) > 0, votes.argmax(-1), tags)
