"""Write results as text, JSON Lines, CSV or COCO's results format, row by row."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TextIO

from ego_captioning.inference.results import Caption, Failure
from ego_captioning.inference.tables import spreadsheet_safe

Results = Iterable[Caption | Failure]

_CSV_COLUMNS = ("file", "seconds", "caption", "confidence", "where", "when", "whom", "error")
_COCO_NAME = re.compile(r"(?:COCO_[a-z]+[0-9]{4}_)?([0-9]+)", re.IGNORECASE)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def as_row(result: Caption | Failure) -> dict[str, Any]:
    if isinstance(result, Failure):
        return {"file": result.file, "error": result.error}
    time = {} if result.seconds is None else {"seconds": result.seconds}
    confidence = float(f"{result.confidence:.4g}")
    return {"file": result.file, **time, "caption": result.text, "confidence": confidence, **result.context}


def coco_id(file: str | Path) -> int | None:
    """The number in a name like COCO_val2014_000000391895.jpg or 000000391895.jpg."""
    match = _COCO_NAME.fullmatch(Path(file).stem)
    return int(match[1]) if match else None


def one_line(text: str) -> str:
    """Escape what would break a row or steer a terminal. File names can hold anything."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _name(caption: Caption) -> str:
    return caption.file if caption.seconds is None else f"{caption.file}#t={caption.seconds:.10g}"


def _write_text(results: Results, stream: TextIO) -> None:
    for result in results:
        if isinstance(result, Failure):
            fields = (result.file, f"error: {result.error.removeprefix(f'{result.file}: ')}")
        else:
            fields = (_name(result), result.text)
        print(*map(one_line, fields), sep="\t", file=stream, flush=True)


def _write_jsonl(results: Results, stream: TextIO) -> None:
    for result in results:
        print(json.dumps(as_row(result)), file=stream, flush=True)


def _write_csv(results: Results, stream: TextIO) -> None:
    writer = csv.DictWriter(stream, _CSV_COLUMNS)
    writer.writeheader()
    for result in results:
        writer.writerow({column: spreadsheet_safe(str(value)) for column, value in as_row(result).items()})
        stream.flush()


def _write_coco(results: Results, stream: TextIO) -> None:
    """COCO's server takes no error rows, and no keys but these two."""
    stream.write("[")
    separator = "\n"
    try:
        for result in results:
            if isinstance(result, Caption):
                number = coco_id(result.file) if result.seconds is None else None
                entry = {"image_id": _name(result) if number is None else number, "caption": result.text}
                stream.write(separator + json.dumps(entry))
                separator = ",\n"
    finally:
        stream.write("\n]\n")


WRITERS: dict[str, Callable[[Results, TextIO], None]] = {
    "text": _write_text,
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "coco": _write_coco,
}
