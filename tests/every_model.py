"""One tiny model of each architecture in tiny_models.py, and one in the shape of each EgoFormer starter."""

import tiny_models
import torch
from tiny_models import TINY_BANK, TINY_VIT, tiny_model, tiny_processor
from verified_models import CORPUS, verified_model

_STARTER = {
    "backbone": "tiny/siglip",
    "backbone_options": TINY_VIT | {"model_type": "siglip_vision_model"},
    "context_backbone": None,
    "context_classifier": "pooled",
    "pooled_tokens": 2,
    "visual_dropout": 0.5,
    "tie_word_embeddings": True,
    "phrase_table_bytes": 64,
}
KINDS = [*tiny_models._SETTINGS, "starter", "starter-v1"]


def build(kind):
    """The model and its processor."""
    if kind == "starter":
        model, _ = verified_model(**_STARTER)
        # No two words are in just the same sentences. They would tie, and `topk` picks either.
        rows, places = (torch.arange(size) for size in model.context_encoder.cues.words.shape)
        model.context_encoder.cues.words.copy_(5 + rows[:, None] + places)
    elif kind == "starter-v1":
        model = tiny_model(corpus=CORPUS, **_STARTER | TINY_BANK | {"context_only_weight": 0.3})
    elif kind not in ("egoformer", "puret", "cnn-rnn"):  # those cover timm's backbones, which are slower
        model = tiny_model(kind, backbone="tiny/vit", backbone_options=TINY_VIT)
        return model, tiny_processor(kind, image_size=32, keep_aspect_ratio=False)
    else:
        return tiny_model(kind), tiny_processor(kind)
    processor = tiny_processor(corpus=CORPUS, image_size=32, keep_aspect_ratio=False, context_size=None)
    model.known_phrases.add(processor.word_ids(CORPUS))
    words = processor.tokenizer.get_vocab()
    model.generation_config.update(
        num_beams=3,
        length_penalty=0.5,
        unknown_phrase_penalty=0.3,
        repeatable_tokens=[words[word] for word in ("<end>", "a", "in", "with")],
        twin_tokens=[[words["leek"], words["onion"]]],
        allow_custom_entries=True,
    )
    model.backbone.requires_grad_(False)
    return model, processor


def save(folder, kind):
    for part in build(kind):
        part.save_pretrained(folder)
    return str(folder)
