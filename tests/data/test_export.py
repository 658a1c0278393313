import io
import shutil
from pathlib import Path

import datasets
import pytest
from dataset_samples import CAPTIONS, WRITERS, csv_text, write, write_csv, write_egocap, write_photos
from huggingface_hub import DatasetCard
from PIL import ExifTags, Image

from ego_captioning import InputError, load_dataset
from ego_captioning.data import egocap, export
from ego_captioning.data.export import export_dataset
from ego_captioning.data.schema import photo_sources

CARD = Path(__file__).parents[2] / "model_cards/egocap-dataset.md"


def rows(data):
    return {name: [row | {"image": row["image"].tobytes()} for row in split] for name, split in data.items()}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("layout", WRITERS)
def test_every_layout_round_trips_without_its_source(tmp_path, layout):
    WRITERS[layout](tmp_path / "source")
    original = load_dataset(tmp_path / "source")
    expected = rows(original)
    # A script of the folder's name at its top would block loading.
    assert export_dataset(tmp_path / "source", tmp_path / "egocap") == original.num_rows
    shutil.rmtree(tmp_path / "source")

    plain = datasets.load_dataset(str(tmp_path / "egocap"))
    assert plain["train"].features == egocap.features()
    assert rows(plain) == rows(load_dataset(tmp_path / "egocap")) == expected
    assert (tmp_path / "egocap/scripts/egocap.py").read_bytes() == Path(egocap.__file__).read_bytes()


@pytest.mark.parametrize("keep_exif", [False, True])
def test_positions_go_unless_asked_for_and_photos_stay_upright(tmp_path, keep_exif):
    write_csv(tmp_path / "source")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 26.0, 30.0)}
    Image.new("RGB", (12, 8)).save(tmp_path / "source/a.jpg", exif=exif)
    export_dataset(tmp_path / "source", tmp_path / "out", keep_exif=keep_exif)

    train = datasets.load_dataset(str(tmp_path / "out"))["train"]
    stored = Image.open(io.BytesIO(photo_sources(train)[0]))
    assert bool(stored.getexif().get_ifd(ExifTags.IFD.GPSInfo)) == keep_exif
    assert train[0]["image"].size == (8, 12)
    assert ("keep their EXIF" in (tmp_path / "out/README.md").read_text()) == keep_exif


def test_local_folders_are_not_published(tmp_path):
    names = [tmp_path / "private" / name for name in ("monday/1.jpg", "tuesday/1.jpg")]
    write_photos(tmp_path, map(str, names))
    write(
        tmp_path / "private/train.csv", csv_text([("file", "caption"), *((name, "Tea.") for name in names)])
    )
    export_dataset(tmp_path / "private", tmp_path / "out")
    assert list(load_dataset(tmp_path / "out")["train"]["file"]) == ["monday/1.jpg", "tuesday/1.jpg"]
    assert not any(b"private" in content for content in snapshot(tmp_path / "out").values())


def test_large_splits_are_sharded_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SHARD_BYTES", 1)
    monkeypatch.setattr(export, "_GROUP_ROWS", 2)
    export_dataset(write_csv(tmp_path / "source"), tmp_path / "out")
    shards = sorted(path.name for path in (tmp_path / "out/data").iterdir())
    assert shards == ["train-00000-of-00002.parquet", "train-00001-of-00002.parquet"]
    assert list(datasets.load_dataset(str(tmp_path / "out"))["train"]["file"]) == list(CAPTIONS)


def test_an_unreadable_photo_is_named_and_left_out_of_files_and_card(tmp_path, caplog):
    write_egocap(tmp_path / "source")
    write(tmp_path / "source/static/Split17/c.jpg", b"")
    assert export_dataset(tmp_path / "source", tmp_path / "out") == {"train": 1, "validation": 1}
    assert "c.jpg (the file is empty)" in caplog.text
    assert list(datasets.load_dataset(str(tmp_path / "out"))) == ["train", "validation"]


def test_an_export_replaces_an_earlier_one_whole_or_not_at_all(tmp_path):
    source, out = write_csv(tmp_path / "source"), tmp_path / "out"
    export_dataset(write_egocap(tmp_path / "earlier"), out)
    export_dataset(source, out)
    assert load_dataset(out).num_rows == {"train": 3}

    for name in CAPTIONS:
        write(source.parent / name, "not a photo")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="no caption has a photo; skipped, unreadable"):
        export_dataset(source, out)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", ["source", "source/captions.csv", ".", "notes"])
def test_the_users_files_are_never_replaced(tmp_path, target):
    source = write_csv(tmp_path / "source")
    write(tmp_path / "notes/README.md", "Mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="give a new or empty folder"):
        export_dataset(source, tmp_path / target)
    assert snapshot(tmp_path) == before


def test_the_card_states_what_was_counted(tmp_path):
    source = write(write_csv(tmp_path / "source"), "file,caption,origin\na.jpg,x,<b>|me\na.jpg,y,\n")
    export_dataset(source, tmp_path / "out", name="me/walks")
    card = DatasetCard.load(tmp_path / "out/README.md")
    assert (card.data.pretty_name, card.data.task_categories) == ("walks", ["image-to-text"])
    for text in ('load_dataset("me/walks")', "| train | 1 | 2 | 0 |", r"| \<b\>\|me | 1 |"):
        assert text in card.text


@pytest.mark.parametrize("card", [None, CARD], ids=["generated", "EgoCap's"])
def test_the_cards_example_runs(tmp_path, monkeypatch, capsys, card):
    monkeypatch.chdir(tmp_path)
    export_dataset(write_egocap(tmp_path / "EgoCap"), "egocap-parquet")
    if card:
        shutil.copyfile(card, "egocap-parquet/README.md")
    text = DatasetCard.load("egocap-parquet/README.md").text
    exec(text.split("```python")[1].split("```")[0], {})
    assert CAPTIONS["a.jpg"][0] in capsys.readouterr().out
