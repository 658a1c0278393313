"""Group a day's photos into events, and choose what each event shows and says."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import groupby, pairwise

import numpy as np

from ego_captioning.diary.loading import unpack_embeddings
from ego_captioning.diary.looks import Looks, colours
from ego_captioning.diary.records import CONTEXT_HEADS, Day, Event, Photo
from ego_captioning.diary.segments import LONGEST_PAUSE_MINUTES, segment
from ego_captioning.diary.store import Store, lived_minutes
from ego_captioning.diary.summary import summarise
from ego_captioning.diary.words import key_words

UNCLEAR = "These photos are too dark or blurred to describe."
_JOINS_WITHIN_MINUTES = 15.0


@dataclass
class _Member:
    photo: Photo
    minute: float
    looks: Looks
    feature: np.ndarray

    @property
    def fault(self) -> str | None:
        """Whoever corrects a caption wants to see that photo."""
        return None if self.photo.corrected else self.looks.fault


def regroup(store: Store, day: str) -> None:
    """Work out one day's events afresh. They depend on its photos only, not on when these were added."""
    groups = _group(_members(store, day))
    with store:
        store.execute("DELETE FROM events WHERE day = ?", (day,))
        for number, group in enumerate(groups):
            clear = [member for member in group if not member.fault]
            caption, unsure = agreed_caption([member.photo for member in clear]) if clear else (UNCLEAR, True)
            best = _best(clear or group, caption)
            context = json.dumps(_agreed_context([member.photo for member in clear]))
            row = day, number, best.photo.id, caption, unsure, context
            store.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", row)
            store.executemany(
                "UPDATE photos SET event = ?, folded = ? WHERE id = ?",
                [(number, why, id) for id, why in _folds(group, best).items()],
            )


def read_day(store: Store, day: str) -> Day:
    event_of = dict(store.execute("SELECT id, event FROM photos WHERE day = ?", (day,)).fetchall())
    photos = defaultdict(list)
    for photo in store.photos("day = ?", (day,)):
        photos[event_of[photo.id]].append(photo)
    events = []
    for row in store.execute("SELECT * FROM events WHERE day = ? ORDER BY number", (day,)):
        members = photos[row["number"]]
        best = next(photo for photo in members if photo.id == row["best"])
        events.append(Event(row["caption"], bool(row["unsure"]), json.loads(row["context"]), best, members))
    return Day(date.fromisoformat(day), summarise(events), events)


def agreed_caption(photos: list[Photo]) -> tuple[str, bool]:
    """The caption whose words the others share most, and whether it is unsure.

    A correction outranks every guess, and a sure guess the unsure ones.
    """
    words = {caption: key_words(caption) for caption in {photo.caption for photo in photos}}
    support: dict[str, float] = defaultdict(float)
    for photo in photos:
        for word in words[photo.caption]:
            support[word] += photo.confidence / len(words[photo.caption]) ** 0.5

    def rank(photo: Photo) -> tuple[bool, bool, float, float]:
        own = words[photo.caption]
        agreement = sum(support[word] for word in own) / max(len(own), 1) ** 0.5
        return photo.corrected, not photo.unsure, round(agreement, 6), photo.confidence

    chosen = max(photos, key=rank)
    return chosen.caption, chosen.unsure


def _members(store: Store, day: str) -> list[_Member]:
    photos = list(store.photos("day = ?", (day,)))
    query = "SELECT looks.* FROM photos JOIN looks USING (id) WHERE day = ?"
    by_id = {row["id"]: row for row in store.execute(query, (day,))}
    rows = [by_id[photo.id] for photo in photos]
    if rows and all(row["embedding"] for row in rows):
        features = list(unpack_embeddings([row["embedding"] for row in rows]))
    else:
        features = [colours(row["sketch"]) for row in rows]
    return list(map(_Member, photos, lived_minutes(photos), map(Looks.from_row, rows), features))


def _group(members: list[_Member]) -> list[list[_Member]]:
    """Clear photos decide the events. An unclear one joins the nearest, or others like it if that is far."""
    clear = [place for place, member in enumerate(members) if not member.fault]
    minutes = np.array([members[place].minute for place in clear])
    spans = segment(minutes, np.array([members[place].feature for place in clear]))
    bounds = [(clear[span[0]], clear[span[-1]]) for span in spans]
    labels: list[int | None] = [None] * len(members)
    for number, (first, last) in enumerate(bounds):
        labels[first : last + 1] = [number] * (last + 1 - first)

    for (_, before), (after, _) in pairwise([(0, -1), *bounds, (len(members), 0)]):
        for place in range(before + 1, after):
            distances = {
                near: abs(members[place].minute - members[near].minute)
                for near in (before, after)
                if 0 <= near < len(members)
            }
            nearest = min(distances, key=distances.__getitem__, default=None)
            if nearest is not None and distances[nearest] <= _JOINS_WITHIN_MINUTES:
                labels[place] = labels[nearest]

    groups: list[list[_Member]] = []
    for label, run in groupby(zip(labels, members, strict=True), lambda pair: pair[0]):
        groups.append([])
        for _, member in run:
            if label is None and groups[-1] and member.minute - groups[-1][-1].minute > LONGEST_PAUSE_MINUTES:
                groups.append([])
            groups[-1].append(member)
    return groups


def _best(members: list[_Member], caption: str) -> _Member:
    """Typical of the event, well lit, sharp, and showing what the event's caption says."""
    centre = np.mean([member.feature for member in members], axis=0)
    words = set(key_words(caption))

    def merit(member: _Member) -> tuple[bool, float]:
        own = set(key_words(member.photo.caption))
        return member.photo.corrected and member.photo.caption == caption, (
            float(member.feature @ centre)
            + 0.15 * len(own & words) / max(len(own | words), 1)
            + 0.2 * min(member.looks.brightness, 0.6)
            + 0.2 * min(member.looks.sharpness, 0.6)
        )

    return max(members, key=merit)


def _folds(group: list[_Member], best: _Member) -> dict[int, str | None]:
    """Of each run of photos with the same view, one stays in sight: the best if it is among them."""
    folds = {member.photo.id: member.fault for member in group}
    runs: list[list[_Member]] = []
    for member in (member for member in group if not member.fault):
        if not runs or not member.looks.same_view(runs[-1][0].looks):
            runs.append([])
        runs[-1].append(member)
    for run in runs:
        kept = best if any(member is best for member in run) else run[0]
        folds |= {
            other.photo.id: "duplicate" for other in run if not (other is kept or other.photo.corrected)
        }
    return folds


def _agreed_context(photos: list[Photo]) -> dict[str, str]:
    votes = {head: Counter(p.context[head] for p in photos if head in p.context) for head in CONTEXT_HEADS}
    return {head: counts.most_common(1)[0][0] for head, counts in votes.items() if counts}
