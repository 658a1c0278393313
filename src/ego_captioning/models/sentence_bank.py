"""A bank of sentence embeddings that lets a decoder learn from text alone.

SigLIP puts photos and sentences in one space, but in different corners of it. Describing a photo by the
sentences nearest to it moves it to the sentences' corner, where the decoder can be trained without photos.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

_SAME_SENTENCE = 0.995  # a cosine that allows for half-precision rounding


def unit_variance(vectors: Tensor) -> Tensor:
    return F.normalize(vectors, dim=-1) * vectors.shape[-1] ** 0.5


class CentredEmbedding(nn.Module):
    """Takes away the direction that all photos' embeddings share. Training measures it."""

    centre: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.empty(width))

    def init_own_tensors(self) -> None:
        init.zeros_(self.centre)

    def forward(self, embeddings: Tensor) -> Tensor:
        return F.normalize(embeddings, dim=-1) - self.centre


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
            centred = (embeddings - self.centre).double()
            axes = torch.linalg.eigh(centred.T @ centred).eigenvectors.T.flip(0)
            self.axes = axes[: len(self.axes)].to(embeddings.dtype).contiguous()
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

    def blend(self, scores: Tensor, left_out: Tensor | None = None) -> Tensor:
        """The codes' mean under softmax(scores), without each query's row `left_out` (-1 for none)."""
        if left_out is not None:
            rows = torch.arange(len(self.codes), device=scores.device)
            scores = scores.masked_fill(rows == left_out[:, None], -torch.inf)
        return scores.softmax(-1).to(self.codes.dtype) @ self.codes

    def forward(self, image_embeds: Tensor, left_out: Tensor | None = None) -> Tensor:
        # A cosine's rounding error is multiplied by the sharpness, so mixed precision stays out.
        with torch.autocast(image_embeds.device.type, enabled=False):
            cosines = F.normalize(image_embeds.float(), dim=-1) @ self.axes.float().T @ self.codes.float().T
            return self.blend(cosines * self.sharpness, left_out)
