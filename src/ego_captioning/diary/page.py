"""Keep the events and the page in step with the store.

A page opened from disk may not fetch files, but it may load scripts. So the data is JavaScript: a calendar
that loads at once, one file a day, and a search index that loads on the first search.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from ego_captioning import __version__
from ego_captioning.diary.events import read_day, regroup
from ego_captioning.diary.records import Day, Photo
from ego_captioning.diary.store import FILES_FOLDER, UNSURE_BELOW, Store, fingerprint
from ego_captioning.diary.words import RULES
from ego_captioning.files import atomic_file

_ASSETS = Path(__file__).with_name("assets")


def refresh(store: Store) -> None:
    """Redo the stale days, and whatever is missing. Safe to break off and repeat."""
    files = store.folder / FILES_FOLDER
    assets = {
        (store.folder if path.suffix == ".html" else files) / path.name: path.read_bytes()
        for path in sorted(_ASSETS.iterdir())
    }
    made_with = fingerprint(__version__, UNSURE_BELOW, *assets.values()).hex()
    counts = dict(store.execute("SELECT day, count(*) FROM photos GROUP BY day").fetchall())
    on_disk = {path.name for path in files.glob("????-??-??")}
    stale = {*store.column("SELECT day FROM stale_days"), *(on_disk - counts.keys())}
    if store.setting("page") != made_with:
        stale |= counts.keys()
    stale |= {day for day, count in counts.items() if _count_files(files / day) != count + 1}

    whole = all(path.is_file() for path in [*assets, files / "calendar.js", files / "index.js"])
    if stale or not whole:
        with store:
            store.executemany("REPLACE INTO stale_days VALUES (?)", [(day,) for day in stale])
        # Removals first: they must happen even on a full disk.
        for day in stale:
            _remove_strays(store, day)
        for partial in [*files.glob(".partial-*"), *store.folder.glob(".partial-*.html")]:
            partial.unlink()
        for day in sorted(stale):
            regroup(store, day)
            if day in counts:
                _write_day(store, read_day(store, day))
        _write_script(files / "index.js", "index", _search_index(store))
        _write_script(files / "calendar.js", "calendar", _calendar(store, counts))
        for path, content in assets.items():
            with atomic_file(path) as partial:
                partial.write_bytes(content)
        with store:
            store.execute("DELETE FROM stale_days")
            store.remember("page", made_with)
    if store.setting("needs_scrub"):
        store.scrub()


def thumbnail_path(folder: Path, photo: Photo) -> Path:
    return folder / FILES_FOLDER / photo.day.isoformat() / f"{photo.id}.jpg"


def _count_files(folder: Path) -> int:
    return len(os.listdir(folder)) if folder.is_dir() else 0  # noqa: PTH208, as paths are slow to make


def _remove_strays(store: Store, day: str) -> None:
    folder = store.folder / FILES_FOLDER / day
    wanted = {f"{id}.jpg" for id in store.column("SELECT id FROM photos WHERE day = ?", day)}
    if not folder.is_dir():
        return
    if not wanted:
        shutil.rmtree(folder)
        return
    for path in folder.iterdir():
        if path.name != "day.js" and path.name not in wanted:
            path.unlink()


def _write_day(store: Store, day: Day) -> None:
    events = []
    for event in day.events:
        for photo in event.photos:
            # Not atomic, which is slow: a file that was cut short is still on a stale day, and differs.
            path, jpeg = thumbnail_path(store.folder, photo), store.thumbnail(photo.id)
            if not path.is_file() or path.read_bytes() != jpeg:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(jpeg)
        events.append(
            {"caption": event.caption, "unsure": event.unsure, "context": event.context}
            | {"best": event.best.id, "photos": [_photo_data(photo) for photo in event.photos]}
        )
    data = {"summary": day.summary, "events": events}
    _write_script(store.folder / FILES_FOLDER / day.date.isoformat() / "day.js", day.date.isoformat(), data)


def _photo_data(photo: Photo) -> dict[str, Any]:
    return {
        "id": photo.id,
        "name": Path(photo.name).name,
        "time": photo.time.strftime("%H:%M"),
        "source": photo.time_source,
        "caption": photo.caption,
        "unsure": photo.unsure,
        "corrected": photo.corrected,
        "folded": photo.folded,
    }


def _calendar(store: Store, counts: dict[str, int]) -> dict[str, Any]:
    """Each day with the best photo of its largest event."""
    covers = store.execute(
        "SELECT day, best, caption FROM events JOIN "
        "(SELECT day, event AS number, sum(folded IS NULL) AS shown FROM photos GROUP BY day, event) "
        "USING (day, number) ORDER BY day, shown, number"
    )
    return {day: {"photos": counts[day], "cover": best, "caption": caption} for day, best, caption in covers}


def _search_index(store: Store) -> dict[str, Any]:
    """Each distinct caption and context once, and a short row of numbers for each photo."""
    captions: dict[tuple[str, str], int] = {}
    contexts: dict[tuple[str | None, ...], int] = {}
    days: dict[str, list[list[Any]]] = {}
    for row in store.execute("SELECT * FROM photos ORDER BY day, taken, id"):
        caption = captions.setdefault((row["correction"] or row["caption"], row["words"]), len(captions))
        context = contexts.setdefault((row["where"], row["when"], row["whom"]), len(contexts))
        unsure = row["correction"] is None and row["confidence"] < UNSURE_BELOW
        flags = int(unsure), int(row["folded"] is not None)
        entry = [row["id"], row["event"], row["taken"][11:16], caption, context, *flags]
        days.setdefault(row["day"], []).append(entry)
    return {"rules": RULES, "captions": [*captions], "contexts": [*contexts], "days": days}


def _write_script(path: Path, name: str, data: Any) -> None:
    # Browsers parse a string of JSON much faster than the same data as code.
    text = json.dumps(json.dumps(data, separators=(",", ":"))).replace("<", "\\u003c")
    with atomic_file(path) as partial:
        partial.write_text(f"diaryData[{json.dumps(name)}] = JSON.parse({text});\n", "ascii")
