"""What users stored with the release opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import PIL
import pytest
from PIL import Image
from transformers import AutoModelForImageTextToText

from ego_captioning import Captioner, Diary, EgoFormerForConditionalGeneration

# Not `when`: the release gave the model's guess, which the photo's clock corrects.
KEPT = ("time_source", "day", "caption", "confidence", "corrected", "where", "whom", "latitude")


def assert_captions(folder, rows, tolerance):
    if int(PIL.__version__.partition(".")[0]) < 13:  # the recordings are of Pillow 13's pixels
        tolerance = max(tolerance, 2e-3)
    for options in ({}, {"beams": 1}, {"prompt": "I am"}):
        expected = [row for row in rows if row["options"] == options]
        captioner = Captioner.load(folder, precision="float32", **options)
        captions = captioner.caption_files(row["file"] for row in expected)
        for caption, row in zip(captions, expected, strict=True):
            assert (caption.text, caption.context) == (row["text"], row["context"])
            assert caption.confidence == pytest.approx(row["confidence"], abs=tolerance)
            assert caption.embedding.tolist() == pytest.approx(row["embedding"], abs=tolerance)
            for head, shares in row["context_probabilities"].items():
                assert caption.context_probabilities[head] == pytest.approx(shares, abs=tolerance)


@pytest.mark.parametrize(("folder", "name"), [("finished/model", "finished"), ("puret-model", "puret")])
def test_a_checkpoint_captions_as_recorded_also_once_saved_again(folder, name, recorded):
    assert_captions(folder, recorded[name], 1e-4)
    loaded = Captioner.load(folder, precision="float32")
    loaded.model.save_pretrained("again")
    loaded.processor.save_pretrained("again")
    assert_captions("again", recorded[name], 1e-4)


def test_every_tensor_of_a_checkpoint_finds_its_place():
    model, report = AutoModelForImageTextToText.from_pretrained("finished/model", output_loading_info=True)
    assert isinstance(model, EgoFormerForConditionalGeneration)
    assert not any(report.values()), report


def test_an_interrupted_run_resumes_to_the_recorded_result(command, recorded, own_cache):
    before = json.loads(Path("interrupted/history.json").read_text())
    command("train recipe.yaml data=data output=interrupted")
    assert "Epoch 13" in command.log and "Epoch 12" not in command.log  # it did not just start again
    history = json.loads(Path("interrupted/history.json").read_text())
    assert len(before) < len(history) and not list(Path("interrupted").glob("*.previous*"))
    for entry, expected in zip(history, recorded["history"], strict=True):
        assert (entry["epoch"], entry["step"]) == (expected["epoch"], expected["step"])
        assert entry["loss"] == pytest.approx(expected["loss"], abs=2e-3)
        scores = expected.get("validation", {})
        assert {name: entry["validation"][name] for name in scores} == pytest.approx(scores, abs=2e-3)
    assert_captions("interrupted", recorded["finished"], 2e-3)


def test_a_finished_run_stays_finished(command, own_cache):
    weights = Path("finished/model/model.safetensors").read_bytes()
    assert command("train recipe.yaml data=data output=finished").strip() == str(Path("finished/model"))
    assert Path("finished/model/model.safetensors").read_bytes() == weights


def photos_of(export):
    photos = [photo for day in export["days"] for event in day["events"] for photo in event["photos"]]
    return {
        (Path(photo["file"]).name, photo.get("seconds")): [photo["time"][:19], *map(photo.get, KEPT)]
        for photo in photos
    }


def exported(command):
    return photos_of(json.loads(command("export diary --format json")))


def test_a_diary_opens_whole(command, recorded):
    with closing(sqlite3.connect("diary/diary.sqlite")) as store:
        (thumbnail,) = store.execute(
            "SELECT jpeg FROM thumbnails JOIN photos USING (id) WHERE correction > ''"
        )
    photos = exported(command)
    assert list(photos.items()) == list(photos_of(recorded["diary"]).items())
    assert len(photos) == 7
    assert [photo.context["when"] for photo in Diary("diary").search(end="2015-05-17")] == ["daytime"] * 4
    assert 'I am having tea with Zoë, "at last".' in photos["IMG_1.jpg", None]
    command("export diary --format dataset --output corrected")
    assert [(path.read_bytes(),) for path in Path("corrected").glob("*.jpg")] == [thumbnail]


def test_a_diary_keeps_what_its_user_decided_when_it_is_added_to(command, recorded):
    Image.linear_gradient("L").save("card/20150519_090000.png")
    shutil.copy("card/IMG_3.jpg", "card/copy of a forgotten one.jpg")
    command("diary card --output diary --every 2 --timezone UTC")
    photos = exported(command)
    assert photos.pop(("20150519_090000.png", None))
    assert photos == photos_of(recorded["diary"])

    assert Diary("diary").search("tea with Zoë")[0].corrected
    command("diary card --output diary --every 2 --timezone UTC --stop-excluding dentist")
    assert set(exported(command)) - set(photos) == {("20150519_090000.png", None), ("IMG_7.jpg", None)}
