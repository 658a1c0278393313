"""Steers beam search towards wordings that occur in the training text, against garbled phrases."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import LogitsProcessor
from transformers import initialization as init

_LENGTHS = (3, 4)
_MULTIPLIER, _PRIME = 1_000_003, 2**31 - 1  # part of the checkpoint format


class KnownPhrases(nn.Module):
    """One bit for each hash of a run of three or four tokens."""

    bits: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("bits", torch.empty(size, dtype=torch.uint8))

    def init_own_tensors(self) -> None:
        init.zeros_(self.bits)

    def add(self, sentences: Iterable[Sequence[int]]) -> None:
        """Token ids, without start and end tokens."""
        gap = [-1] * (max(_LENGTHS) - 1)
        stream = torch.tensor([token for ids in sentences for token in (*gap, *ids)], device=self.bits.device)
        runs = stream.unfold(0, max(_LENGTHS), 1)
        slots = self._slots(runs[runs[:, -1] >= 0]).flatten()
        for bit in range(8):
            self.bits[slots[slots % 8 == bit] // 8] |= 1 << bit

    def count_unknown(self, ids: Tensor) -> Tensor:
        """How many of the runs that end at each row's last token are new."""
        slots = self._slots(F.pad(ids, (max(_LENGTHS), 0), value=-1)[:, -max(_LENGTHS) :])
        return (1 - (self.bits[slots // 8] >> slots % 8 & 1)).sum(1)

    def _slots(self, runs: Tensor) -> Tensor:
        hashes, slots = torch.zeros_like(runs[:, 0]), []
        for length, tokens in enumerate(runs.flip(1).T, 1):
            hashes = (hashes + tokens + 2) * _MULTIPLIER % _PRIME
            if length in _LENGTHS:
                slots.append(hashes % (8 * len(self.bits)))
        return torch.stack(slots, dim=1)


class UnknownPhrasePenalty(LogitsProcessor):
    """Charges a beam one step late, so that a new word can still enter. Only beam search notices."""

    def __init__(self, phrases: KnownPhrases, penalty: float) -> None:
        self.phrases, self.penalty = phrases, penalty

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if input_ids.shape[1] == 1:
            return scores
        return scores - self.penalty * self.phrases.count_unknown(input_ids[:, 1:])[:, None]
