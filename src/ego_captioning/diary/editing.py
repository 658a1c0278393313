"""Correct a caption, forget photos, and move the start of the day."""

import re
import sqlite3
from collections.abc import Sequence
from datetime import datetime, time
from pathlib import Path, PurePath

from ego_captioning.diary.records import Photo
from ego_captioning.diary.scanning import content_key, forgetting_keys, full_path
from ego_captioning.diary.spans import clock_text, parse_span
from ego_captioning.diary.store import Store, storable
from ego_captioning.diary.words import word_column
from ego_captioning.errors import InputError, UsageError

LONGEST_CAPTION = 1000
PhotoName = str | Path | Photo

_FRAME = re.compile(r"(.*)#t=(\d+(?:\.\d+)?)", re.DOTALL)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?([+-]\d\d:\d\d)?")


def find_rows(store: Store, photo: PhotoName) -> list[sqlite3.Row]:
    """The one photo, or the frames of the one video, that a path, the end of a path or a time names."""
    if isinstance(photo, Photo):
        text, rows = photo.name, store.execute("SELECT * FROM photos WHERE id = ?", (photo.id,)).fetchall()
    elif _TIME.fullmatch(text := storable(photo)):
        span = parse_span(text, text, store.day_start)
        rows = store.execute("SELECT * FROM photos WHERE taken BETWEEN ? AND ?", span).fetchall()
    elif not (rows := _rows_of_file(store, text)) and (frame := _FRAME.fullmatch(text)):
        rows = [row for row in _rows_of_file(store, frame[1]) if row["seconds"] == float(frame[2])]
    if not rows:
        raise InputError(f"{text}: no such photo in the diary in {store.folder}")
    if len(files := {(row["file"], row["digest"]): row for row in rows}) > 1:
        some = ", ".join(f"{row['file']} ({row['taken']})" for row in list(files.values())[:3])
        raise InputError(f"{text} could be any of {len(files)} files, such as {some}: give its path or time")
    return rows


def correct(store: Store, photo: PhotoName, caption: str | None) -> int:
    if caption is not None:
        caption = " ".join(storable(caption).replace("\0", " ").split())
        if not 0 < len(caption) <= LONGEST_CAPTION:
            raise UsageError(f"a caption has 1 to {LONGEST_CAPTION} characters, not {len(caption)}")
    row, *others = find_rows(store, photo)
    if others:
        raise InputError(f"{photo} has several frames: name one, as in {row['name']}#t={row['seconds']:.10g}")
    with store:
        words = word_column(caption or row["caption"])
        store.update_photo(row["id"], {"correction": caption, "words": words})
    return int(row["id"])


def rows_to_forget(store: Store, photos: Sequence[PhotoName], span: Sequence[str]) -> list[sqlite3.Row]:
    """Exact copies under other names go too."""
    rows = [row for photo in photos for row in find_rows(store, photo)]
    query = "SELECT * FROM photos WHERE digest = ? AND seconds IS ?"
    rows = [copy for row in rows for copy in store.execute(query, (row["digest"], row["seconds"]))]
    if span:
        rows += store.execute("SELECT * FROM photos WHERE taken BETWEEN ? AND ?", span)
    return list({row["id"]: row for row in rows}.values())


def forget(store: Store, rows: list[sqlite3.Row], photos: Sequence[PhotoName], span: Sequence[str]) -> None:
    keys = [
        key
        for row in rows
        for key in forgetting_keys(row["digest"], row["file"], row["seconds"], row["taken"])
    ]
    for photo in photos:  # a whole video stays out at any interval between frames
        if not isinstance(photo, Photo):
            keys += {content_key(row["digest"], None) for row in _rows_of_file(store, storable(photo))}
    with store:
        store.executemany("REPLACE INTO left_out VALUES (?, 'forgotten')", [(key,) for key in keys])
        store.executemany("DELETE FROM photos WHERE id = ?", [(row["id"],) for row in rows])
        if span:  # what has not happened yet cannot be forgotten
            now = max([clock_text(datetime.now()), *(row["taken"] for row in rows)])
            store.execute("INSERT INTO forgotten_spans VALUES (?, ?)", (span[0], min(span[1], now)))
        store.remember("needs_scrub", bool(rows) or store.setting("needs_scrub", False))


def move_day_start(store: Store, day_start: time) -> None:
    if day_start != store.day_start:
        with store:
            store.remember("day_start", day_start.isoformat("minutes"))
            shift = f"-{day_start.hour * 60 + day_start.minute} minutes"
            store.execute("UPDATE photos SET day = date(taken, ?)", (shift,))


def _rows_of_file(store: Store, text: str) -> list[sqlite3.Row]:
    path = Path(text)
    rows = store.execute("SELECT * FROM photos WHERE name = ?", (path.name,)).fetchall()
    exact = [row for row in rows if row["file"] == storable(full_path(path))]
    return exact or [row for row in rows if PurePath(row["file"]).parts[-len(path.parts) :] == path.parts]
