import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from official_scorers import needs_java, official_tokens

from ego_captioning.data.references import read_references
from ego_captioning.metrics import tokenizer
from ego_captioning.metrics.tokenizer import tokenize

AWKWARD = Path(__file__).with_name("awkward_sentences.txt").read_text(encoding="utf-8").splitlines()


def disagreements(captions, official):
    pairs = zip(captions, official, strict=True)
    return [(text, tokens, ours) for text, tokens in pairs if (ours := " ".join(tokenize(text))) != tokens]


@pytest.mark.parametrize(
    ("caption", "tokens"),
    [
        ("A man, riding.", "a man riding"),
        ("I can’t see the dogs' bowl; it's gonna rain", "i ca n't see the dogs bowl it 's gon na rain"),
        ('A "STOP" sign (red) on Sunset Blvd.', "a stop sign -lrb- red -rrb- on sunset blvd."),
        ("A black/white t-shirt for $5.50 at 3:30 p.m.", "a black/white t-shirt for $ 5.50 at 3:30 p.m."),
        ("1 1/2 cups", "1\xa01/2 cups"),
        ("a\xa0café\xa0table", "a café table"),
        ("1😀1/2", "1 1/2"),
        ("a <unk> on the side\xadwalk", "a <unk> on the sidewalk"),
        (
            "No. 5 says no. John F. Kennedy has plan B. It works",
            "no. 5 says no john f. kennedy has plan b it works",
        ),
        ("Plan B.", "plan b"),
        ("Café in 東京 😀", "café in 東京"),
        ("one\r\ntwo\rthree\u2028four\tfive\x00six", "one two three four five six"),
    ],
)
def test_known_tokens(caption, tokens):
    assert tokenize(caption) == tokens.split(" ")


@pytest.mark.parametrize("caption", ["", " ", "\n", "...", '" ? "'])
def test_a_caption_without_words_has_no_tokens(caption):
    assert tokenize(caption) == []


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text())
def test_any_text_gives_lower_case_tokens_that_fit_on_a_line(text):
    for token in tokenize(text):
        assert token.splitlines() == token.split(" ") == [token.lower()]


@pytest.mark.parametrize(("unit", "tokens"), [("a,", ["a"]), ("a+", ["a", "+"]), ("<a", ["<", "a"])])
def test_a_long_line_without_spaces_is_split_to_its_end(unit, tokens):
    assert tokenize(unit * 20_000) == tokens * 20_000


@needs_java
def test_awkward_text_and_the_word_lists_agree_with_the_official_tokenizer():
    draw = random.Random(7)
    words = " ".join(AWKWARD).split() + ["a", "The", "dog", "Man", "runs", "12"] * 20
    marks = [*".,;:!?'\"-()/", "'s", "’s", "...", "--", *[""] * 40]
    listed = sorted(
        tokenizer._ABBREVIATIONS
        | tokenizer._CAPITALISED_ABBREVIATIONS
        | tokenizer._NUMBER_ABBREVIATIONS
        | tokenizer._SENTENCE_OPENERS
    )
    captions = [
        *AWKWARD,
        *(" ".join(draw.choice(words) + draw.choice(marks) for _ in range(6)) for _ in range(1500)),
        *(f"{word}. and {word.title()}. and {word}. 5 by B. {word.title()} too" for word in listed),
    ]
    # The official tokenizer reads on into the next line, so each caption gets the same neighbour.
    official = official_tokens([line for caption in captions for line in (caption, "A dog")])[::2]
    assert disagreements(captions, official) == []


def test_coco_references_have_the_official_tokens(shared):
    folder = shared / "data/coco_karpathy_test"
    expected = json.loads((folder / "expected.json").read_text())["images"]
    captions, official = [], []
    for image in json.loads((folder / "references.json").read_text()):
        captions += image["caption"]
        official += expected[str(int(image["image"][-16:-4]))]["tokenized_references"]
    assert len(captions) > 25_000
    assert disagreements(captions, official) == []


@needs_java
def test_other_data_sets_agree_with_the_official_tokenizer(shared):
    data = shared / "data"
    captions = (data / "text/first_person_sentences.txt").read_text().splitlines()
    for name in ("flickr8k", "first_person", "text/deepdiary_captions.json"):
        captions += [caption for reference in read_references(data / name) for caption in reference.captions]
    assert len(captions) > 68_000
    differing = disagreements(captions, official_tokens(captions))
    # After a last word like "S.", the official tokens depend on the next caption in the file.
    assert len(differing) <= 1
    assert all(official == f"{ours}." for _, official, ours in differing)
