import shutil
import subprocess
import sys

import pytest
from dataset_samples import CAPTIONS, write, write_csv, write_egocap, write_karpathy, write_photos

from ego_captioning import InputError, load_dataset
from ego_captioning.data.references import Reference, read_references


def test_a_reference_has_the_photo_the_tags_and_the_origin(tmp_path):
    write_egocap(tmp_path)
    tags = {"where": "indoor", "when": "night", "whom": "object"}
    photo = tmp_path / "static/Split02/b.jpg"
    assert read_references(tmp_path, "val") == [
        Reference("b.jpg", None, CAPTIONS["b.jpg"], photo, tags, "MSVD")
    ]


def test_photos_need_not_exist(tmp_path, caplog):
    alone = write_karpathy(tmp_path / "with photos").rename(tmp_path / "dataset_coco.json")
    shutil.rmtree(tmp_path / "with photos")
    assert read_references(alone, "test") == [Reference("val2014/c.jpg", 42, CAPTIONS["c.jpg"])]
    assert not caplog.records


def test_ids_stand_in_for_names_and_repeated_captions_count(tmp_path):
    rows = [
        {"image_id": 0, "caption": "Tea."},
        {"image_id": "x", "caption": "No."},
        {"image_id": 0, "caption": "Tea."},
    ]
    references = read_references(write(tmp_path / "x.json", rows))
    assert references == [Reference("0", 0, ["Tea.", "Tea."]), Reference("x", "x", ["No."])]


def test_a_seeded_split_is_the_one_that_training_left_out(tmp_path):
    names = [f"{number}.jpg" for number in range(40)]
    write_photos(tmp_path, names)
    write(tmp_path / "captions.json", dict.fromkeys(names, "Tea."))
    assert [r.file for r in read_references(tmp_path, "test")] == list(load_dataset(tmp_path)["test"]["file"])


def test_a_missing_split_names_those_there_are(tmp_path):
    with pytest.raises(InputError, match="has no test split, only train"):
        read_references(write_csv(tmp_path), "test")


def test_plain_files_import_nothing_heavy(tmp_path):
    code = (
        "import sys, ego_captioning.data.references as r; r.read_references(sys.argv[1]);"
        "print([name for name in ('torch', 'datasets', 'numpy') if name in sys.modules])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code, write_karpathy(tmp_path)], text=True) == "[]\n"
    )
