"""A bank of sentence embeddings that lets a decoder learn from text alone.

SigLIP puts photos and sentences in one space, but in different corners of it. Describing a photo by the
sentences nearest to it moves it to the sentences' corner, where the decoder can be trained without photos.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

_SAME_SENTENCE = 0.995  # a cosine that allows for half-precision rounding
_NEIGHBOURS = 128


class Neighbours(NamedTuple):
    rows: Tensor  # (photos, neighbours)
    weights: Tensor  # they add up to 1
    cosines: Tensor  # (photos, sentences), as `SentenceBank.cosines` gives them


class SentenceBank(nn.Module):
    """Holds each sentence as a code: its centred embedding along the bank's principal axes."""

    centre: Tensor
    axes: Tensor
    codes: Tensor

    def __init__(self, size: int, rank: int, width: int, sharpness: float) -> None:
        super().__init__()
        self.sharpness = sharpness
        self.register_buffer("centre", torch.empty(width))
        self.register_buffer("axes", torch.empty(rank, width))
        self.register_buffer("codes", torch.empty(size, rank))

    def init_own_tensors(self) -> None:
        for tensor in (self.centre, self.axes, self.codes):
            init.zeros_(tensor)

    @torch.no_grad()
    def add(self, embeddings: Tensor) -> list[int]:
        """Append those unit-length sentence embeddings that are new, and return the rows of all.

        The first ones added also set the axes.
        """
        if not len(self.codes):
            self.centre = embeddings.mean(0)
            centred = (embeddings - self.centre).cpu().double()  # Apple's GPUs have no float64
            axes = torch.linalg.eigh(centred.T @ centred).eigenvectors.T.flip(0)
            self.axes = axes[: len(self.axes)].to(embeddings).contiguous()
        codes = (embeddings - self.centre) @ self.axes.T
        rows = torch.full((len(codes),), -1, device=codes.device)
        if len(self.codes):
            held = F.normalize(self.codes, dim=-1)
            for some_codes, some_rows in zip(codes.split(1024), rows.split(1024), strict=True):
                cosines, nearest = (F.normalize(some_codes, dim=-1) @ held.T).max(-1)
                some_rows.copy_(nearest.where(cosines > _SAME_SENTENCE, -1))
        is_new = rows < 0
        rows[is_new] = len(self.codes) + torch.arange(int(is_new.sum()), device=codes.device)
        self.codes = torch.cat([self.codes, codes[is_new]])
        return rows.tolist()

    def blend(self, neighbours: Neighbours) -> Tensor:
        return (neighbours.weights[..., None].to(self.codes.dtype) * self.codes[neighbours.rows]).sum(1)

    def place(self, image_embeds: Tensor) -> Tensor:
        """Photos along the bank's axes: (photos, rank)."""
        with torch.autocast(image_embeds.device.type, enabled=False):
            return F.normalize(image_embeds.float(), dim=-1) @ self.axes.float().T

    def cosines(self, places: Tensor) -> Tensor:
        """With each sentence, less a constant for each photo: (photos, sentences)."""
        # A cosine's rounding error is multiplied by the sharpness, so mixed precision stays out.
        with torch.autocast(places.device.type, enabled=False):
            return places.float() @ self.codes.float().T

    def forward(self, places: Tensor, left_out: Tensor | None = None) -> Neighbours:
        """The sentences nearest to each place, without its row `left_out` (-1 for none)."""
        scores = self.cosines(places.float() * self.sharpness)
        cosines = scores.detach() / self.sharpness
        if left_out is not None:
            rows = torch.arange(len(self.codes), device=scores.device)
            scores = scores.masked_fill(rows == left_out[:, None], torch.finfo(scores.dtype).min)
        scores, rows = scores.topk(min(_NEIGHBOURS, len(self.codes)))
        return Neighbours(rows, scores.softmax(-1), cosines)


class ModalityGap(nn.Module):
    """Where a photo lies, given its caption's code: a linear guess, and a Gaussian around it."""

    transfer: Tensor
    offset: Tensor
    spread: Tensor

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.register_buffer("transfer", torch.empty(rank, rank))
        self.register_buffer("offset", torch.empty(rank))
        self.register_buffer("spread", torch.empty(rank, rank))

    def init_own_tensors(self) -> None:
        for tensor in (self.transfer, self.offset, self.spread):
            init.zeros_(tensor)

    @torch.no_grad()
    def fit(self, codes: Tensor, places: Tensor) -> None:
        """Ridge regression towards a plain scaling, which carries over to topics that no photo shows."""
        codes, places = codes.cpu().double(), places.cpu().double()
        x, y = codes - codes.mean(0), places - places.mean(0)
        identity = torch.eye(x.shape[1], dtype=x.dtype)
        scaling = identity * (x * y).sum() / x.square().sum().clamp(min=1e-9)
        transfer = scaling + torch.linalg.solve(x.T @ x + identity, x.T @ (y - x @ scaling))
        misses = y - x @ transfer
        variances, directions = torch.linalg.eigh(misses.T @ misses / len(x))
        self.transfer.copy_(transfer)
        self.offset.copy_(places.mean(0) - codes.mean(0) @ transfer)
        self.spread.copy_(directions @ variances.clamp(min=0).sqrt().diag() @ directions.T)

    def forward(self, codes: Tensor, noise: float = 1.0) -> Tensor:
        """The place of an imagined photo of each sentence."""
        with torch.autocast(codes.device.type, enabled=False):
            return codes @ self.transfer + self.offset + noise * torch.randn_like(codes) @ self.spread
