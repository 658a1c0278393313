"""Learning from sentences without photos, through the space that SigLIP gives both."""

from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn import functional as F

from ego_captioning.errors import UsageError
from ego_captioning.models.sentence_bank import CentredEmbedding, SentenceBank
from ego_captioning.train.examples import BLANK_ORIGIN, Examples
from ego_captioning.train.feature_cache import embed_sentences
from ego_captioning.train.recipe import Sentences


def set_centres(model: Any, pooled: Tensor, context_pooled: Tensor) -> None:
    """Measure the mean embedding of some training photos, where a new model has none yet."""
    for name, module in model.named_modules():
        if isinstance(module, CentredEmbedding) and not module.centre.any():
            embeddings = context_pooled if name.startswith("context_encoder") else pooled
            module.centre.copy_(F.normalize(embeddings, dim=-1).mean(0))


def fill_bank(model: Any, examples: Examples, dtype: torch.dtype, accelerator: Accelerator) -> None:
    """Add the sentences, and each training photo's first caption, to the model's sentence bank."""
    if getattr(model.config, "context_source", None) != "sentence_bank":
        if examples.sentences:
            raise UsageError(
                "only an EgoFormer with context_source=sentence_bank can learn from sentences.files"
            )
        return
    bank = model.context_encoder.bank
    photos = [photo for photo in examples.train if photo.origin != BLANK_ORIGIN]
    texts = list(dict.fromkeys([*examples.sentences, *(photo.captions[0] for photo in photos)]))
    backbone = model.config.context_backbone or model.config.backbone
    embeddings = embed_sentences(texts, backbone, dtype, accelerator).to(bank.codes.device)
    rows = dict(zip(texts, bank.add(embeddings), strict=True))
    examples.bank_rows = [rows[text] for text in examples.sentences]
    for photo in photos:
        photo.own_sentence = rows[photo.captions[0]]
    model.config.bank_size = len(bank.codes)


@torch.no_grad()
def imagined_photos(bank: SentenceBank, rows: Tensor, settings: Sentences) -> Tensor:
    """What the bank might return for a photo of each sentence: the sentence, blurred with its neighbours."""
    own = F.normalize(bank.codes[rows], dim=-1)
    cosines = (own @ bank.codes.T) / bank.codes.norm(dim=-1).clamp(min=1e-6)
    neighbours = F.normalize(bank.blend(cosines * settings.neighbour_sharpness, left_out=rows), dim=-1)
    share = torch.empty_like(own[:, :1]).uniform_(*settings.own_share)
    noise = settings.noise * F.normalize(torch.randn_like(own), dim=-1)
    return F.normalize(share * own + (1 - share) * neighbours, dim=-1) + noise
