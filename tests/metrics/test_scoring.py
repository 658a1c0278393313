import json
import random
import subprocess
import sys

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from ego_captioning.errors import InputError
from ego_captioning.metrics.cider import CiderD
from ego_captioning.metrics.scoring import score_captions
from ego_captioning.metrics.tokenizer import tokenize


def random_captions(seed, images=40):
    """Few words, so that n-grams repeat; some predictions are empty and some are long."""
    draw = random.Random(seed)

    def sentence(lengths):
        return " ".join(draw.choices(["a", "dog", "runs", "on", "grass", "1 1/2"], k=draw.choice(lengths)))

    predictions = [sentence([0, 1, 2, 4, 7, 9, 70]) for _ in range(images)]
    return predictions, [[sentence(range(1, 12)) for _ in range(draw.randint(1, 6))] for _ in range(images)]


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_pycocoevalcaps(seed):
    predictions, references = random_captions(seed)
    wanted = {at: [" ".join(tokenize(text)) for text in group] for at, group in enumerate(references)}
    found = {at: [" ".join(tokenize(text))] for at, text in enumerate(predictions)}
    official = {
        f"bleu_{n}": pair for n, pair in enumerate(zip(*Bleu(4).compute_score(wanted, found), strict=True), 1)
    }
    official |= {
        "rouge_l": Rouge().compute_score(wanted, found),
        "cider": Cider().compute_score(wanted, found),
    }

    scores = score_captions(predictions, references)

    assert scores.corpus.keys() == official.keys()
    for name, (corpus, by_image) in official.items():
        assert scores.corpus[name] == pytest.approx(corpus, abs=1e-12)
        np.testing.assert_allclose(scores.by_image[name], by_image, atol=1e-12)


def test_purets_scores_by_image(shared):
    expected, predictions, references = (
        json.loads((shared / f"data/coco_karpathy_test/{name}.json").read_text())
        for name in ("expected", "puret_predictions", "references")
    )
    captions = {row["image_id"]: row["caption"] for row in predictions}
    ids = [int(row["image"][-16:-4]) for row in references]
    scores = score_captions([captions[id] for id in ids], [row["caption"] for row in references])
    for name, score in scores.corpus.items():
        assert score == pytest.approx(expected["corpus"][name], abs=1e-12)
    for name in ("bleu_4", "rouge_l", "cider"):
        wanted = [expected["images"][str(id)][name] for id in ids]
        np.testing.assert_allclose(scores.by_image[name], wanted, atol=1e-8)


def test_a_batch_of_ids_scores_as_it_does_in_the_whole_corpus():
    predictions, references = random_captions(0)
    predictions[3] = "dog runs on unheard of grass"
    numbers = {}

    def ids(text):
        return [numbers.setdefault(word, len(numbers)) for word in text.split()]

    corpus = [[ids(text) for text in group] for group in references]
    batch = [3, 17, 3, 0, 39]
    found = CiderD(iter(corpus)).score([ids(predictions[at]) for at in batch], [corpus[at] for at in batch])
    np.testing.assert_allclose(found, score_captions(predictions, references).by_image["cider"][batch])
    assert found[0] > 0


def test_cider_of_references_outside_its_corpus():
    cider = CiderD([[["a"]], [["b"]]])
    assert cider.score([list("wxyz"), []], [[list("wxyz")], [["a"]]]) == pytest.approx([10, 0])
    with pytest.raises(ValueError, match="candidate 0 has no reference"):
        cider.score([["a"]], [[]])


def test_a_string_among_lists_is_one_reference():
    predictions = ["a dog\r\nruns", "a cat sits"]
    mixed = score_captions(predictions, ["a dog runs", ("a cat sits", "a cat")])
    assert mixed.corpus["bleu_3"] == pytest.approx(1)
    assert mixed.corpus["rouge_l"] == 1


def test_empty_captions_score_zero():
    assert set(score_captions(["", "..."], ["a dog", "!"]).corpus.values()) == {0}


def test_one_image_warns_about_cider(caplog):
    score_captions(["a dog"], ["a dog"], "bleu")
    assert not caplog.text
    assert score_captions(["a dog"], ["a dog"]).corpus["cider"] == 0
    assert "CIDEr needs a corpus" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "no predictions"),
        ((["a"], ["a", "b"]), "1 predictions, but references for 2"),
        (("ab", ["a", "b"]), "predictions must be a list"),
        (({"1": "a"}, ["a"]), "predictions must be a list"),
        ((["a", None], ["a", "b"]), r"predictions\[1\]"),
        ((["a"], [[]]), r"references\[0\]"),
        ((["a"], [[["a"]]]), r"references\[0\]"),
        ((["a"], ["a"], ["blue"]), "no metric 'blue'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        score_captions(*arguments)


def test_the_command_needs_neither_java_nor_torch(tmp_path):
    file = tmp_path / "captions.json"
    file.write_text(
        json.dumps([{"image": f"{word}.jpg", "caption": word, "origin": word} for word in ("dog", "café")])
    )
    program = (
        "import sys; from ego_captioning.cli import main; "
        "assert main(['evaluate', '--predictions', sys.argv[1], '--references', sys.argv[1]]) == 0; "
        "assert not {'torch', 'datasets', 'evaluate', 'pycocoevalcap'} & sys.modules.keys()"
    )
    subprocess.run(
        [sys.executable, "-c", program, file], check=True, env={"PATH": "", "PYTHONIOENCODING": "ascii"}
    )
