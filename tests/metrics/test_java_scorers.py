import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from official_scorers import needs_java

from ego_captioning.errors import InputError
from ego_captioning.metrics import java
from ego_captioning.metrics.scoring import score_captions

# pycocoevalcap 1.2's METEOR of these: (prediction, references, score).
METEOR_CASES = [
    ("A dog runs.", ["A dog runs", "a cat"], 1.0),
    ("dogs running in the yard", ["the dog runs in a yard"], 0.3325853899),
    ("a kid on a couch", ["a child on the sofa", "nobody"], 0.3609059669),
    ("a lot of people next to a bus", ["many people beside a bus"], 0.3156678718),
    ("", ["an empty room"], 0.0),
    ("zebra", ["a kitchen"], 0.0),
    ("a café |||\r1 1/2 cups", ["the café ||| has 1 1/2 cups"], 0.5202262604),
    ("a dog", ["...", "a big dog"], 0.2442748092),
]
METEOR_OF_ALL = 0.3613365557


@needs_java
def test_meteor_equals_pycocoevalcaps():
    predictions, references, expected = zip(*METEOR_CASES, strict=True)
    scores = score_captions(predictions, references, ["meteor"])
    np.testing.assert_allclose(scores.by_image["meteor"], expected, atol=1e-9)
    assert scores.corpus == {"meteor": pytest.approx(METEOR_OF_ALL, abs=1e-9)}


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Empty jars, and a `java` that runs the given Python in their place."""
    for name in ("3.6.0", "3.6.0-models"):
        (tmp_path / "spice/lib").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"spice/lib/stanford-corenlp-{name}.jar").touch()
    (tmp_path / "spice/spice-1.0.jar").touch()
    (tmp_path / "meteor").mkdir()
    (tmp_path / "meteor/meteor-1.5.jar").touch()
    monkeypatch.setattr(java, "find_spec", lambda _: SimpleNamespace(submodule_search_locations=[tmp_path]))
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(program="", version="1.8.0_392-b08"):
        (tmp_path / "java").write_text(
            f"#!{sys.executable}\nimport json, shutil, sys\n"
            f"if '-Xinternalversion' in sys.argv: print('VM (25.392-b08) JRE ({version})'); sys.exit()\n"
            f"after = dict(zip(sys.argv, sys.argv[1:]))\n{program}"
        )
        (tmp_path / "java").chmod(0o755)

    return install


def spice_answer(scores):
    rows = [{"image_id": id, "scores": {"All": {"f": f, "pr": 1}, "Color": {"f": None}}} for id, f in scores]
    return f"open(after['-out'], 'w').write({json.dumps(rows)!r})"


def test_what_spice_is_given_and_how_its_answer_is_read(stand_in, tmp_path):
    keep = f"shutil.copy(after[after['-jar']], {str(tmp_path / 'given.json')!r})\n"
    stand_in(keep + spice_answer([(1, 0.5), (0, 0.25)]))
    scores = score_captions(["A café.", "A\ndog"], [["The café!", "Shop"], "Dog's"], ["spice"])
    assert json.loads((tmp_path / "given.json").read_text()) == [
        {"image_id": 0, "test": "a café", "refs": ["the café", "shop"]},
        {"image_id": 1, "test": "a dog", "refs": ["dog 's"]},
    ]
    assert scores.by_image["spice"].tolist() == [0.25, 0.5]
    assert scores.corpus == {"spice": 0.375}


@pytest.mark.parametrize(
    ("metric", "program", "message"),
    [
        ("spice", "", "did not give a score"),
        ("spice", spice_answer([(0, 0.5)]), "did not give a score"),
        ("spice", spice_answer([(0, 0.5), (1, None)]), "did not give a score"),
        ("meteor", "print('1.0 2.0')", "METEOR failed"),
        ("meteor", "sys.exit('OutOfMemoryError')", "status 1: OutOfMemoryError"),
    ],
)
def test_a_scorer_that_fails_gives_no_number(stand_in, metric, program, message):
    stand_in(program)
    with pytest.raises(InputError, match=message):
        score_captions(["a", "b"], ["a", "b"], [metric])


def test_spice_says_what_to_install(stand_in, tmp_path):
    stand_in(version="17.0.15+6")
    (tmp_path / "spice/lib/stanford-corenlp-3.6.0-models.jar").unlink()
    with pytest.raises(InputError, match=r"get_stanford_models.*Java 14 or older.*this is Java 17"):
        score_captions(["a"], ["a"], ["spice"])


@pytest.mark.parametrize("metric", ["meteor", "spice"])
def test_without_java_or_the_extra_the_message_names_both(monkeypatch, metric):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(java, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=rf"{metric.upper()} needs .*\[java-metrics\].* a Java runtime"):
        score_captions(["a"], ["a"], [metric])
