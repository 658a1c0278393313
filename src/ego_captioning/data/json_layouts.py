"""Annotations in JSON: EgoCap, COCO, Karpathy, JSON Lines, and plain lists."""

import json
from pathlib import Path
from typing import Any

from ego_captioning.data.columns import add_row, match_columns, read_id
from ego_captioning.data.photo_index import clean_name, is_photo_name
from ego_captioning.data.records import NO_CAPTION, Annotations, Record, clean_texts
from ego_captioning.data.splits import split_named
from ego_captioning.errors import InputError
from ego_captioning.models.context_tags import CONTEXT_CLASSES

EGOCAP, COCO, KARPATHY = "EgoCap", "COCO", "Karpathy"
_EXAMPLE = '{"file": "photo.jpg", "caption": "I am walking."}'


class OtherJsonError(InputError):
    """The file is sound JSON, but about something else."""


def read_json(path: Path, text: str) -> Annotations:
    content, lines = _parse(path, text)
    if lines:
        return _read_rows(Annotations("JSON Lines", [path]), content, [f"line {number}" for number in lines])
    if isinstance(content, list):
        return _read_rows(Annotations("JSON list", [path]), content)
    if not isinstance(content, dict):
        raise OtherJsonError(f"{path}: expected a list of objects such as {_EXAMPLE}")
    if any(isinstance(entry, dict) and "SplitIndex" in entry for entry in content.values()):
        return read_egocap(path)
    images, captions = content.get("images"), content.get("annotations")
    if _is_rows(images) and _is_rows(captions):
        return _read_coco(path, content)
    if _is_rows(images) and any("sentences" in image for image in content["images"]):
        return _read_rows(Annotations(KARPATHY, [path]), content["images"])
    if match_columns(tuple(content)).complete:
        return _read_rows(Annotations("JSON Lines", [path]), [content])
    return _read_rows(Annotations("JSON list", [path]), _rows_of_object(path, content))


def _without_tokens(entry: dict[str, Any]) -> dict[str, Any]:
    # Karpathy's token lists would take most of the memory, and the raw sentence says the same.
    if "tokens" in entry and isinstance(entry["tokens"], list):
        tokens = entry.pop("tokens")
        if not entry.get("raw"):
            entry["raw"] = " ".join(map(str, tokens))
    return entry


def _parse(path: Path, text: str) -> tuple[Any, list[int]]:
    """The file's one value; or its many values, with the line that each begins on."""
    decoder = json.JSONDecoder(object_hook=_without_tokens, strict=False)
    values: list[Any] = []
    lines: list[int] = []
    line, start, end = 1, 0, 0
    try:
        while True:
            counted = start
            start = end
            while start < len(text) and (text[start].isspace() or (values and text[start] == ",")):
                start += 1
            if start == len(text):
                break
            line += text.count("\n", counted, start)
            value, end = decoder.raw_decode(text, start)
            values.append(value)
            lines.append(line)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path}: not valid JSON at {where}: {error.msg.lower()}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not usable as JSON: {error}") from error
    if not values:
        raise InputError(f"{path}: the file is empty")
    return (values, lines) if len(values) > 1 else (values[0], [])


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _rows_of_object(path: Path, content: dict[str, Any]) -> list[Any]:
    """Rows from `{"data": [...]}`, `{"train": [...], "test": [...]}` or `{"photo.jpg": captions}`."""
    lists = {
        key: rows
        for key, rows in content.items()
        if rows and _is_rows(rows) and not is_photo_name(key) and match_columns(tuple(rows[0])).complete
    }
    if any(map(split_named, lists)):
        return [{"split": key, **row} for key, rows in lists.items() for row in rows]
    if len(lists) == 1 and not next(iter(lists)).isdecimal():
        return next(iter(lists.values()))
    # Keys that are not file names are ids, unless this is some other JSON file, such as a configuration.
    if not any(is_photo_name(key) or key.isdecimal() for key in content) and not all(
        isinstance(value, list) for value in content.values()
    ):
        raise OtherJsonError(f"{path}: holds no captions; expected a list of objects such as {_EXAMPLE}")
    return [
        {"file" if is_photo_name(key) else "image_id": key}
        | (value if isinstance(value, dict) else {"captions": value})
        for key, value in content.items()
    ]


def _read_rows(annotations: Annotations, rows: list[Any], places: list[str] | None = None) -> Annotations:
    path = Path(annotations.sources[0])
    for index, row in enumerate(rows):
        place = f"{path.name} {places[index] if places else f'entry {index + 1}'}"
        if not isinstance(row, dict):
            annotations.note("skipped, not an object", place)
        elif (columns := match_columns(tuple(row))).files or columns.captions or columns.image_id is not None:
            add_row(annotations, columns, list(row.values()), place)
        else:
            annotations.note(NO_CAPTION, place)
    if rows and not any(record.captions for record in annotations.records):
        found = (
            f"the first has {', '.join(rows[0]) or 'nothing'}" if isinstance(rows[0], dict) else "none is one"
        )
        if not any(isinstance(row, dict) and match_columns(tuple(row)).complete for row in rows):
            raise OtherJsonError(f"{path}: expected objects such as {_EXAMPLE}; {found}")
    return annotations


def _read_coco(path: Path, content: dict[str, Any]) -> Annotations:
    annotations = Annotations(COCO, [path])
    by_id: dict[str, Record] = {}
    for number, image in enumerate(content["images"], 1):
        image_id = read_id(image.get("id"))
        if image_id is None:
            annotations.note("skipped, an image without an id", f"{path.name} image {number}")
            continue
        record = Record(clean_name(str(image.get("file_name") or image_id)), [], image_id=image_id)
        if by_id.setdefault(str(image_id), record).file != record.file:
            raise InputError(
                f"{path}: {by_id[str(image_id)].file} and {record.file} both have the id {image_id}"
            )
    for caption in content["annotations"]:
        if (owner := by_id.get(str(read_id(caption.get("image_id"))))) is None:
            annotations.note(
                "skipped, a caption whose image_id is not in 'images'", str(caption.get("image_id"))
            )
        else:
            owner.captions += clean_texts(caption.get("caption"))
    annotations.records = list(by_id.values())
    return annotations


def read_egocap(path: Path) -> Annotations:
    # The loading script is the one reader of this layout, and it has to import `datasets`.
    from ego_captioning.data.egocap import read_entries

    odd_votes: list[str] = []
    try:
        entries = list(read_entries(path, odd_votes))
    except ValueError as error:
        raise InputError(str(error)) from error
    records = [
        Record(
            row["file"],
            row["captions"],
            split,
            photo=row["image"] if Path(row["image"]).is_file() else None,
            tags={head: row[head] for head in CONTEXT_CLASSES if row[head]},
            votes={head: row[f"{head}_votes"] for head in CONTEXT_CLASSES if row[head]},
            origin=row["origin"],
            source_labels=row["source_labels"],
        )
        for split, row in entries
    ]
    return Annotations(
        EGOCAP, [path], records, {"votes ignored, not a known class": odd_votes} if odd_votes else {}
    )
