"""The words that a photo's nearest sentences agree on, as cues for the decoder.

A blend of embeddings tells the decoder the topic. The cues name the thing, even one that few sentences have.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import initialization as init

from .layers import WordLookup
from .sentence_bank import Neighbours

WORDS_A_SENTENCE = 8
_RARE = 0.01  # below this share of the sentences, being rarer makes a word no more telling


class Cues(NamedTuple):
    tokens: Tensor  # (photos, cues, width): the best words, for the context memory
    evidence: Tensor  # (photos, vocabulary): how much likelier each word is near the photo than anywhere


class CueWords(nn.Module):
    words: Tensor  # (sentences, WORDS_A_SENTENCE): each one's rarest token ids, padded with -1

    def __init__(self, sentences: int, count: int, width: int) -> None:
        super().__init__()
        self.count = count
        self.register_buffer("words", torch.empty(sentences, WORDS_A_SENTENCE, dtype=torch.int32))
        self.projection = nn.Linear(width, width)
        self.strength = nn.Linear(2, width)

    def init_own_tensors(self) -> None:
        init.constant_(self.words, -1)

    def forward(self, neighbours: Neighbours, embeddings: WordLookup, vocab_size: int) -> Cues:
        slots = vocab_size + 1  # the first takes the padding
        voters, weights = neighbours.rows, neighbours.weights
        word_slots = self.words[voters].long() + 1  # (photos, voters, words)
        votes = weights.new_zeros(len(weights), slots).scatter_add_(
            1, word_slots.flatten(1), weights[..., None].expand_as(word_slots).flatten(1)
        )[:, 1:]
        held = self.words.flatten().long() + 1
        # `bincount` does not export.
        uses = held.new_zeros(slots).scatter_add_(0, held, torch.ones_like(held))
        usual = uses[1:] / max(len(self.words), 1)
        evidence = (votes / (_RARE + usual)).log1p()

        best = (votes * evidence).topk(self.count).indices
        words = embeddings(best)
        strengths = torch.stack([votes.gather(1, best), evidence.gather(1, best) / 4], dim=-1)
        tokens = self.projection(words * words.shape[-1] ** 0.5) + self.strength(strengths.to(words.dtype))
        return Cues(tokens, evidence.to(words.dtype))
