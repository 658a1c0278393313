"""Upright still frames from a video, at a steady interval."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from ego_captioning.errors import InputError, UsageError
from ego_captioning.media.video_picture import as_displayed

if TYPE_CHECKING:
    import av

logger = logging.getLogger(__name__)

# A seek restarts at the previous key frame, so for shorter steps it is quicker to decode on.
_SEEK_BEYOND_SECONDS = 5.0
_ROUNDING_SECONDS = 1e-3
_HOLE_SECONDS = 5.0
_MOST_CONTAINER_ERRORS = 100


@dataclass(frozen=True)
class VideoFrame:
    seconds: float
    """From the start of the video."""
    image: Image.Image


@dataclass(frozen=True)
class VideoInfo:
    tags: dict[str, str]
    """Those of the file and of its picture stream, with lower-case names."""
    seconds: float


def check_interval(every: float) -> None:
    if not (math.isfinite(every) and every > 0):
        raise UsageError(f"the time between video frames must be above 0 seconds, not {every}")


def sample_video(path: str | Path, every: float = 30.0) -> Iterator[VideoFrame]:
    """Yield the first frame, then the first at or after each multiple of `every` seconds.

    A damaged stretch is skipped with a warning. A video that is cut short yields what can be read before
    it raises `InputError`.
    """
    check_interval(every)
    with _open(path) as container:
        stream = container.streams.video[0]
        for seconds, frame in _frames_due(path, container, stream, every):
            yield VideoFrame(round(seconds, 3), as_displayed(frame, stream))


def video_info(path: str | Path) -> VideoInfo:
    with _open(path) as container:
        tags = {**container.streams.video[0].metadata, **container.metadata}
        seconds = (container.duration or 0) / 1e6
    # FFmpeg 9 joins the values of a repeated tag with semicolons, and earlier releases keep the last.
    last = {_legible(name).lower(): _legible(value).rpartition(";")[2] for name, value in tags.items()}
    return VideoInfo(last, seconds)


def _legible(tag: str) -> str:
    """Bytes that are not UTF-8 arrive as surrogates, which can be neither stored nor printed."""
    return tag.encode(errors="surrogateescape").decode(errors="replace")


@contextmanager
def _open(path: str | Path) -> Iterator["av.container.InputContainer"]:
    import av

    # A playlist saved under a video's name must not make FFmpeg use the network.
    options: dict[str, Any] = {"options": {"protocol_whitelist": "file"}}
    if int(av.__version__.partition(".")[0]) < 19:  # later releases always do this, and lack the argument
        options["metadata_errors"] = "surrogateescape"
    try:
        with av.open(str(Path(path).absolute()), **options) as container:
            if not container.streams.video:
                raise InputError(f"{path}: the file has no picture stream")
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be read as a video ({error.strerror})") from error


def _frames_due(
    path: str | Path, container: "av.container.InputContainer", stream: "av.VideoStream", every: float
) -> Iterator[tuple[float, "av.VideoFrame"]]:
    tick = float(stream.time_base or 0)
    duration = (stream.duration or 0) * tick
    start: float | None = None
    due = reached = 0.0
    count, damaged = 0, False
    gaps: list[tuple[float, float]] = []
    frames = _sound_frames(container, stream)
    while upcoming := list(islice(frames, 1)):  # a seek replaces `frames`
        (frame,) = upcoming
        count += 1
        if frame is None:
            damaged = True
            continue
        # A raw stream has no time stamps.
        clock = (count - 1) * _length(frame, stream) if frame.pts is None else frame.time
        if start is None:
            start = (stream.start_time or 0) * tick if damaged else clock
        seconds = clock - start
        if (damaged and seconds > reached) or seconds > max(due, reached) + _HOLE_SECONDS:
            gaps.append((reached, seconds))
        damaged = False
        reached = seconds + _length(frame, stream)
        if seconds < due - _ROUNDING_SECONDS:
            continue
        yield seconds, frame
        due = (math.floor((seconds + _ROUNDING_SECONDS) / every) + 1) * every
        if frame.pts is not None and due - seconds > _SEEK_BEYOND_SECONDS and _has_index(container):
            container.seek(int((start + due) / tick), stream=stream)
            frames = _sound_frames(container, stream)
    if start is None:
        raise InputError(f"{path}: the video has no readable frame")
    if gaps:
        logger.warning(
            "%s: the video is damaged or has no picture between %.0f and %.0f seconds%s; the rest was read",
            path,
            gaps[0][0],
            gaps[-1][1],
            f", in {len(gaps)} places" if len(gaps) > 1 else "",
        )
    if (reached + 1 < duration and due < duration) or (damaged and not duration):
        of = f" of {duration:.0f}" if duration else ""
        raise InputError(f"{path}: the video is cut short, at {reached:.0f}{of} seconds")


def _sound_frames(
    container: "av.container.InputContainer", stream: "av.VideoStream"
) -> Iterator["av.VideoFrame | None"]:
    """Decode onwards, with None for what is damaged.

    Frames between damage and the next key frame count as damaged: they show an earlier scene, smeared.
    """
    import av

    smeared, reached = False, math.inf
    for _ in range(_MOST_CONTAINER_ERRORS):
        try:
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    smeared = True
                    yield None
                    continue
                for frame in frames:
                    if frame.pts is not None:
                        # Some containers skip damage without a word, and leave a hole in the time stamps.
                        smeared = smeared or frame.time > reached + _HOLE_SECONDS
                        reached = frame.time + _length(frame, stream)
                    smeared = frame.is_corrupt or (smeared and not frame.key_frame)
                    yield None if smeared else frame
            return
        except av.InvalidDataError:
            smeared = True
            yield None


def _length(frame: "av.VideoFrame", stream: "av.VideoStream") -> float:
    stated = 0 if frame.pts is None else (frame.duration or 0) * float(stream.time_base or 0)
    return max(stated, 1 / float(stream.guessed_rate or 25))


def _has_index(container: "av.container.InputContainer") -> bool:
    """Elsewhere, in a camcorder's transport stream say, a seek may land past its target."""
    return not {"mp4", "matroska", "avi"}.isdisjoint(container.format.name.split(","))
