import socket

import pytest

from ego_captioning.errors import InputError
from ego_captioning.metrics.modules import metric_path
from ego_captioning.metrics.scoring import METRICS, PYTHON_METRICS, score_captions

PREDICTIONS = ["A dog runs on the grass.", "Two cats sleep", ""]
REFERENCES = ["a dog runs on grass", ["two cats sleep on a bed", "cats"], ["a room"]]


@pytest.fixture
def load(tmp_path, monkeypatch):
    import evaluate

    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    yield lambda name: evaluate.load(metric_path(name), cache_dir=str(tmp_path))
    assert not attempts


@pytest.mark.parametrize("name", METRICS)
def test_each_module_loads_offline_as_its_own_metric(load, name):
    assert load(name).metric == name


@pytest.mark.parametrize("name", PYTHON_METRICS)
def test_a_module_gives_our_scores_for_mixed_references(load, name):
    expected = score_captions(PREDICTIONS, REFERENCES, [name])
    found = load(name).compute(predictions=PREDICTIONS, references=REFERENCES, by_image=True)
    assert found == expected.corpus | {f"{key}_by_image": list(v) for key, v in expected.by_image.items()}


def test_modules_combine_and_take_captions_bit_by_bit(load):
    import evaluate

    combined = evaluate.combine([load(name) for name in PYTHON_METRICS])
    combined.add(prediction=PREDICTIONS[0], reference=REFERENCES[0])
    combined.add_batch(predictions=PREDICTIONS[1:], references=REFERENCES[1:])
    assert combined.compute() == score_captions(PREDICTIONS, REFERENCES).corpus


def test_bad_input_is_explained(load):
    with pytest.raises(InputError, match="no predictions"):
        load("cider").compute(predictions=[], references=[])
    with pytest.raises(InputError, match="choose from bleu"):
        metric_path("rouge")
