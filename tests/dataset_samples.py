"""Tiny data sets in each layout, all saying the same of the same three photos."""

import csv
import io
import json

import datasets
from PIL import Image

CAPTIONS = {
    "a.jpg": ["I am at a café, drinking tea.", 'I see a "stop" sign.'],
    "b.jpg": ["I’m walking home; it is late."],
    "c.jpg": ["I am holding a cup."],
}
SPLITS = {"a.jpg": "train", "b.jpg": "validation", "c.jpg": "test"}
PAIRS = [(name, caption) for name, captions in CAPTIONS.items() for caption in captions]


def photo_bytes(name):
    """A JPEG whose colour depends on the name."""
    content = io.BytesIO()
    Image.new("RGB", (12, 8), tuple(sum(name.encode()) * step % 256 for step in (37, 91, 53))).save(
        content, "JPEG"
    )
    return content.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, ensure_ascii=False)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_photos(folder, names=CAPTIONS):
    for name in names:
        write(folder / name, photo_bytes(name))


def csv_text(rows, **options):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def write_egocap(root):
    entries = {}
    for name, index in zip(CAPTIONS, (21, 2, 17), strict=True):
        write_photos(root / "static" / f"Split{index:02d}", [name])
        entries[name] = {
            "SplitIndex": index,
            "captions": CAPTIONS[name],
            "tags": {
                "where": ["indoor"] * 3 + ["outdoor", "na"],
                "when": ["daytime", "night"] * 2,
                "who": ["object"],
            },
            "tag_stats": {"where": {"majority": "indoor"}, "when": {"majority": "night"}},
            "reference": {"origin": "MSVD", "labels": ["someone drinks"]},
        }
    return write(root / "doc/EgoCap_annatations_ref.json", entries)


def write_coco(root):
    for number, (name, part) in enumerate(zip(CAPTIONS, ("train", "val", "test"), strict=True)):
        write_photos(root / f"{part}2017", [name])
        captions = [{"id": 9, "image_id": number, "caption": caption} for caption in CAPTIONS[name]]
        content = {"images": [{"id": number, "file_name": name}], "annotations": captions}
        write(root / f"annotations/captions_{part}2017.json", content)
    write(root / "annotations/instances_val2017.json", {"images": [], "annotations": []})


def write_karpathy(root):
    write_photos(root / "images/val2014")
    images = [
        {
            "filepath": "val2014",
            "filename": name,
            "imgid": 0,
            "cocoid": 40 + number,
            "split": split,
            "sentids": [1],
            "sentences": [{"raw": caption, "tokens": ["unused"]} for caption in CAPTIONS[name]],
        }
        for number, (name, split) in enumerate(zip(CAPTIONS, ("restval", "val", "test"), strict=True))
    ]
    return write(root / "dataset_coco.json", {"images": images, "dataset": "coco"})


def write_flickr(root):
    write_photos(root / "Flicker8k_Dataset")
    for name, part in zip(CAPTIONS, ("train", "dev", "test"), strict=True):
        write(root / f"Flickr8k_text/Flickr_8k.{part}Images.txt", f"{name}\n")
    write(root / "Flickr8k_text/Flickr8k.lemma.token.txt", "a.jpg#0\tI be wrong\n")
    lines = [f"{name}#{number}\t{caption}\n" for number, (name, caption) in enumerate(PAIRS)]
    return write(root / "Flickr8k_text/Flickr8k.token.txt", "".join(lines))


def write_deepdiary(root):
    write_photos(root / "images")
    return write(root / "amt_data/amt_list.txt", "name caption\n" + "".join(f"{n} {c}\n" for n, c in PAIRS))


def write_csv(root):
    write_photos(root)
    return write(root / "captions.csv", csv_text([("file", "caption"), *PAIRS]))


def write_json_lines(root):
    write_photos(root / "photos")
    rows = [{"file_name": f"photos/{n}", "text": c, "split": SPLITS[n]} for n, c in PAIRS]
    return write(root / "my notes.jsonl", "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def write_sidecars(root):
    write_photos(root)
    for name, sidecar in zip(CAPTIONS, ("a.txt", "b.jpg.txt", "C.TXT"), strict=True):
        write(root / sidecar, "\n\n".join(CAPTIONS[name]))


def write_parquet(root):
    features = datasets.Features({"jpg": datasets.Image(), "caption": datasets.Value("string")})
    for name, split in SPLITS.items():
        rows = [
            {"jpg": {"bytes": photo_bytes(name), "path": name}, "caption": text} for text in CAPTIONS[name]
        ]
        datasets.Dataset.from_list(rows, features).to_parquet(root / f"data/{split}-00000-of-00001.parquet")


# Each writer returns the one file that holds all the captions, if there is one.
WRITERS = {
    "EgoCap": write_egocap,
    "COCO": write_coco,
    "Karpathy": write_karpathy,
    "Flickr8k": write_flickr,
    "DeepDiary": write_deepdiary,
    "table": write_csv,
    "JSON Lines": write_json_lines,
    "sidecars": write_sidecars,
    "Parquet": write_parquet,
}
