"""Fits a trained model's verifier to the judged captions, and lets it choose the captions.

    python training/starter/fit_verifier.py MODEL DATA OUTPUT [--more VERDICTS]

DATA holds first_person/ and hands_on/. The "Not sure" threshold is set on photos that a copy of the verifier
was not fitted to, a third of them at a time.
"""

import argparse
import copy
from pathlib import Path
from typing import NamedTuple

import torch
from judged_photos import JudgedPhoto, encode_photos, read_judged_photos
from torch import Tensor
from torch.nn import functional as F
from verifier_fitting import fit

from ego_captioning import CaptionProcessor, EgoFormerForConditionalGeneration
from ego_captioning.checkpoints.loading import load_captioner
from ego_captioning.models.caption_candidates import candidates
from ego_captioning.models.caption_choice import utilities
from ego_captioning.models.caption_evidence import Evidence, joined
from ego_captioning.models.sentence_index import Words
from ego_captioning.models.verifier import VERDICTS, Verifier, as_tensors
from ego_captioning.train.examples import BLANK_CAPTION, blank_frames
from ego_captioning.train.word_classes import word_classes

CHOICE = {"verify": True, "detail_bonus": 0.07, "false_gist_cost": 0.9}
RIGHT_WHEN_SURE = 0.86  # above the aim of 0.85, since the threshold is itself fitted


class Example(NamedTuple):
    photo: JudgedPhoto
    quick: Evidence  # without the decoder's opinion
    full: Evidence
    verdicts: Tensor
    captions: list[Words]


@torch.no_grad()
def gather(
    model: EgoFormerForConditionalGeneration, processor: CaptionProcessor, photos: list[JudgedPhoto]
) -> list[Example]:
    examples = []
    for places, encoded in encode_photos(model, processor, [photo.source for photo in photos]):
        batch, rater = [photos[place] for place in places], model.rater(encoded)
        captions = [[*map(tuple, processor.word_ids(list(photo.verdicts)))] for photo in batch]
        evidence = (rater.evidence(captions, ask_decoder=ask) for ask in (False, True))
        for photo, words, quick, full in zip(batch, captions, *evidence, strict=True):
            verdicts = torch.tensor(list(photo.verdicts.values()))
            examples.append(Example(photo, quick, full, verdicts, words))
    return examples


def with_blank_frames(
    model: EgoFormerForConditionalGeneration, processor: CaptionProcessor, photos: list[JudgedPhoto]
) -> list[JudgedPhoto]:
    """These need no judge: one caption is right for a blank frame, and for no other photo."""
    right, false_gist = VERDICTS.index("right"), VERDICTS.index("false gist")
    for photo in photos[::8]:
        photo.verdicts.setdefault(BLANK_CAPTION, false_gist)
    frames, blanks = [frame.source for frame in blank_frames(48)], []
    for places, encoded in encode_photos(model, processor, frames):
        rater = model.rater(encoded)
        for place, cosines in zip(places, rater.cosines, strict=True):
            others = processor.batch_decode(candidates(rater.index, cosines, [])[place % 6 :: 6])
            verdicts = dict.fromkeys(others, false_gist) | {BLANK_CAPTION: right}
            blanks.append(JudgedPhoto(frames[place], -1, verdicts))
    return photos + blanks


def fit_to(verifier: Verifier, examples: list[Example]) -> Verifier:
    evidence = as_tensors(joined([x.quick for x in examples] + [x.full for x in examples]))
    verdicts = torch.cat([x.verdicts for x in examples]).repeat(2)
    fit(verifier, evidence, F.one_hot(verdicts, len(VERDICTS)).float())
    return verifier


def held_out_choices(model: EgoFormerForConditionalGeneration, examples: list[Example]) -> Tensor:
    """For each photo, the chance of being right and the verdict of the best of its judged captions."""
    index, choices = model.context_encoder.sentences.index(model.config.word_classes), []
    for fold in range(3):
        verifier = fit_to(copy.deepcopy(model.verifier), [x for x in examples if x.photo.fold != fold])
        for example in (x for x in examples if x.photo.fold == fold):
            ratings = verifier(as_tensors(example.full)).detach()
            best = utilities(index, example.captions, ratings, model.generation_config).argmax()
            choices.append((ratings[best, 0], example.verdicts[best]))
    return torch.tensor(choices)


def lowest_sure_chance(choices: Tensor) -> float:
    chances, verdicts = choices[choices[:, 0].argsort(descending=True)].T
    shares_right = (verdicts == 0).cumsum(0) / torch.arange(1, len(verdicts) + 1)
    # Never under half: the surest quarter are hardly truer, and a mark on nearly every line tells nothing.
    sure = max([len(choices) // 2, *(shares_right >= RIGHT_WHEN_SURE).nonzero().flatten().add(1).tolist()])
    print(f"Held out: {shares_right[-1]:.0%} of {len(choices)} are right")
    print(f"{sure} are sure, and {shares_right[sure - 1]:.0%} of those are right")
    return round(float(chances[sure - 1]), 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("model", "data", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--more", type=Path, action="append", default=[], help="further judged captions")
    arguments = parser.parse_args()
    model, processor = load_captioner(arguments.model)
    model.config.word_classes = word_classes(processor.tokenizer.get_vocab())
    model.generation_config.update(allow_custom_entries=True, **CHOICE)
    photos = with_blank_frames(model, processor, read_judged_photos(arguments.data, arguments.more))
    examples = gather(model, processor, photos)
    model.generation_config.unsure_below = lowest_sure_chance(held_out_choices(model, examples))
    fit_to(model.verifier, examples)
    model.save_pretrained(arguments.output)
    processor.save_pretrained(arguments.output)
