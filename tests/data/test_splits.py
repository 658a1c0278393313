from collections import Counter

import pytest
from dataset_samples import SPLITS, csv_text, write, write_coco, write_csv, write_karpathy, write_photos

from ego_captioning.data.layouts import read_annotations
from ego_captioning.data.records import IN_TWO_SPLITS, NO_PHOTO
from ego_captioning.data.splits import seeded_split


def splits(path):
    return {record.file: record.split for record in read_annotations(path).records}


def table(path, names):
    return write(path, csv_text([("file", "caption"), *((name, "Tea.") for name in names)]))


def test_adding_reordering_and_moving_photos_changes_no_split(tmp_path):
    names = [f"{number}.jpg" for number in range(2000)]
    few, many = (
        splits(table(tmp_path / "a/x.csv", names[:50])),
        splits(table(tmp_path / "b/x.csv", names[::-1])),
    )
    assert few.items() <= many.items()
    assert Counter(many.values()) == pytest.approx({"train": 1600, "validation": 200, "test": 200}, abs=40)


def test_the_seed_never_changes():
    assert {n: split for n in range(20) if (split := seeded_split(f"{n}.jpg")) != "train"} == {3: "test"}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_handful_of_unlucky_photos_still_trains(tmp_path, count):
    names = [name for n in range(99) if seeded_split(name := f"{n}.jpg") != "train"][:count]
    write_photos(tmp_path, names)
    missing = [f"missing{n}.jpg" for n in range(20)]
    usable = read_annotations(table(tmp_path / "captions.csv", names + missing)).usable()
    assert [record.split for record in usable] == ["train"] * count


def test_a_folder_that_happens_to_be_called_test_is_not_a_split(tmp_path):
    folder = tmp_path / "test"
    assert read_annotations(table(folder / "captions.csv", [folder / "a.jpg", folder / "b.jpg"])).seeded


@pytest.mark.parametrize("where", ["{}.csv", "{}/metadata.csv"])
def test_a_table_for_each_split_keeps_photos_of_one_name_apart(tmp_path, where):
    write_photos(tmp_path, ["train/1.jpg", "val/1.jpg"])
    for split in ("train", "val"):
        table(tmp_path / where.format(split), ["1.jpg"])
    records = read_annotations(tmp_path).records
    assert {r.split: r.photo for r in records} == {
        "train": f"{tmp_path}/train/1.jpg",
        "validation": f"{tmp_path}/val/1.jpg",
    }
    assert len({record.file for record in records}) == 2


def test_a_missing_photo_is_not_taken_from_another_splits_folder(tmp_path):
    write_photos(tmp_path, ["train/1.jpg", "test/2.jpg"])
    table(tmp_path / "train/metadata.csv", ["1.jpg", "2.jpg"])
    table(tmp_path / "test/metadata.csv", ["2.jpg"])
    assert read_annotations(tmp_path).problems == {NO_PHOTO: ["train/2.jpg"]}


def test_folders_of_photos_are_splits(tmp_path):
    table(tmp_path / "captions.csv", ["images/Train/1.jpg", "images/test/2.jpg"])
    assert list(splits(tmp_path).values()) == ["train", "test"]


def test_stated_splits_never_leak_into_training(tmp_path):
    write(write_csv(tmp_path), "file,caption,split\na.jpg,x,Test\na.jpg,y,train\nb.jpg,x,\nc.jpg,x,holdout\n")
    assert splits(tmp_path) == {"a.jpg": "test", "b.jpg": "train"}
    assert read_annotations(tmp_path).problems == {
        IN_TWO_SPLITS: ["a.jpg"],
        "skipped, 'holdout' is not train, validation or test": ["c.jpg"],
    }


def test_only_the_later_edition_of_coco_is_read_and_karpathy_overrules_it(tmp_path):
    write_coco(tmp_path)
    (tmp_path / "annotations/captions_val2014.json").hardlink_to(
        tmp_path / "annotations/captions_train2017.json"
    )
    assert splits(tmp_path) == SPLITS
    write_karpathy(tmp_path)
    assert read_annotations(tmp_path).layout == "Karpathy"
