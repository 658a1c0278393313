"""Find photos by what they show and by the words of their captions."""

import json
import logging
from dataclasses import replace
from typing import Any

import numpy as np

from ego_captioning.diary import loading
from ego_captioning.diary.records import Photo
from ego_captioning.diary.spans import When, parse_span
from ego_captioning.diary.store import Store
from ego_captioning.diary.words import key_words, subject
from ego_captioning.errors import InputError, UsageError
from ego_captioning.models.context_tags import CONTEXT_CLASSES

logger = logging.getLogger(__name__)

# On the scale of SigLIP's cosines, where a good match stands about 0.08 above the rest.
WORDS_WEIGHT = 0.03
_CORRECTED_WORDS_WEIGHT = 0.25  # a name that a person wrote is in no embedding
_FOLDED_PENALTY = 0.01
_MOST_WORDS = 32
_CHUNK = 256

Filter = tuple[str, list[Any]]


def photo_filter(store: Store, start: When | None, end: When | None, **context: str | None) -> Filter:
    """An SQL condition on the photos table, and its values."""
    condition, values = "taken BETWEEN ? AND ?", list(parse_span(start, end, store.day_start))
    for head, wanted in context.items():
        if wanted is None:
            continue
        if wanted not in CONTEXT_CLASSES[head]:
            raise UsageError(f"{head} is one of {', '.join(CONTEXT_CLASSES[head])}, not {wanted!r}")
        condition += f' AND "{head}" = ?'
        values.append(wanted)
    return condition, values


def rank_photos(store: Store, query: str, photos: Filter, limit: int) -> list[Photo]:
    """The best matches. Without a text tower, only photos that share a word with the query match."""
    words, meaning = key_words(query)[:_MOST_WORDS], _meaning(store, query)
    # One bit for each of the query's words.
    has_words = " + ".join(f"((instr(words, ?) > 0) << {place})" for place in range(len(words))) or "0"
    cursor = store.cursor()
    cursor.row_factory = None
    cursor.execute(
        f"SELECT id, {has_words}, correction IS NOT NULL, folded IS NOT NULL, embedding "
        f"FROM photos JOIN looks USING (id) WHERE {photos[0]}",
        [*(f" {word} " for word in words), *photos[1]],
    )
    facts, cosines = [], []
    while rows := cursor.fetchmany(_CHUNK):
        *columns, embeddings = zip(*rows, strict=True)
        facts.append(np.array(columns))
        cosines.append(np.zeros(len(rows)) if meaning is None else _cosines(embeddings, meaning))
    if not facts:
        return []

    ids, bits, corrected, folded = np.hstack(facts)
    share = _share_of_words((bits[:, None] >> np.arange(len(words))) & 1)
    if meaning is None:
        scores = share * (1 + corrected) / (2 + folded)
    else:
        weight = np.where(corrected, _CORRECTED_WORDS_WEIGHT, WORDS_WEIGHT)
        scores = np.concatenate(cosines) + weight * share - _FOLDED_PENALTY * folded
    order = np.lexsort((ids, -scores))[:limit]
    best = {int(ids[i]): round(float(scores[i]), 4) for i in order if meaning is not None or share[i]}
    found = {p.id: p for p in store.photos("id IN (SELECT value FROM json_each(?))", [json.dumps([*best])])}
    return [replace(found[id], score=score) for id, score in best.items() if id in found]


def _meaning(store: Store, query: str) -> np.ndarray | None:
    backbone = store.setting("backbone")
    if backbone is None:
        logger.info("searching by words alone: this diary's model has no text tower")
        return None
    try:
        return loading.embed_subjects(backbone, [subject(query)])[0]
    except InputError as error:
        logger.warning("searching by words alone: %s", error)
        return None


def _cosines(embeddings: tuple[bytes | None, ...], meaning: np.ndarray) -> np.ndarray:
    """A photo lacks an embedding while a change of model is unfinished."""
    blank = loading.pack_embedding(np.zeros_like(meaning))
    return loading.unpack_embeddings([embedding or blank for embedding in embeddings]) @ meaning


def _share_of_words(present: np.ndarray) -> np.ndarray:
    """(photos, words) of 0 and 1 to each photo's share of the query, in which rare words count for more."""
    rarity = np.log(1 + len(present) / (1 + present.sum(axis=0)))
    return present @ rarity / max(rarity.sum(), 1e-9)
