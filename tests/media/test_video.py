import av
import numpy as np
import pytest
from made_videos import write_video

from ego_captioning.errors import InputError
from ego_captioning.media.video import sample_video, video_info


def clock_frames(count):
    """Each frame's grey level is twice its number."""
    return [np.full((48, 64, 3), 2 * number, np.uint8) for number in range(count)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize(
    ("every", "expected"), [(30, [0, 30, 60, 90]), (2.5, [0, 3, 5, 8]), (0.2, [0, 1, 2, 3]), (500, [0])]
)
def test_frames_come_from_the_seconds_they_name(tmp_path, suffix, every, expected):
    frames = list(sample_video(write_video(tmp_path / f"clock{suffix}", clock_frames(100)), every))
    assert len(frames) == min(100, int(99 / every) + 1)
    assert [frame.seconds for frame in frames[:4]] == expected
    for frame in frames:
        assert np.mean(frame.image) == pytest.approx(2 * frame.seconds, abs=2.5)


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring_are_applied(tmp_path, rotation, mirrored):
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[:24, :32] = 255
    (frame,) = sample_video(
        write_video(tmp_path / "turned.mp4", [pixels] * 2, rotation=rotation, mirrored=mirrored)
    )
    expected = np.rot90(pixels, rotation // 90)[:, :: -1 if mirrored else 1]
    assert np.asarray(frame.image).shape == expected.shape
    assert np.abs(np.asarray(frame.image, float) - expected).mean() < 5


def test_tags_are_read(tmp_path):
    path = write_video(tmp_path / "a.mp4", clock_frames(2), tags={"creation_time": "2021-03-04T05:06:07Z"})
    assert video_info(path).tags["creation_time"].startswith("2021-03-04T05:06:07")
    assert video_info(path).seconds == 2


def test_a_repeated_tag_gives_one_value(tmp_path):
    path = write_video(tmp_path / "a.mp4", clock_frames(2), tags={"date": "2020-01-01;2021-03-04T05:06:07Z"})
    assert video_info(path).tags["date"] == "2021-03-04T05:06:07Z"


def test_a_tag_that_is_not_utf_8_costs_only_its_odd_letters(tmp_path):
    path = write_video(tmp_path / "a.mp4", clock_frames(2), tags={"model": "CamXra"})
    path.write_bytes(path.read_bytes().replace(b"CamXra", "Caméra".encode("latin-1")))
    assert video_info(path).tags["model"] == "Cam\N{REPLACEMENT CHARACTER}ra"
    assert len(list(sample_video(path))) == 1


@pytest.mark.parametrize("content", [None, b"", b"not a video at all"])
def test_an_unreadable_video_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.mp4"):
        list(sample_video(tmp_path / "bad.mp4"))


def test_a_truncated_video_gives_its_start_and_then_an_error(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 256, (100, 48, 64, 3), np.uint8))
    path = write_video(tmp_path / "cut.mp4", noise, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = sample_video(path)
    assert [next(frames).seconds, next(frames).seconds] == [0, 30]
    with pytest.raises(InputError, match=r"cut\.mp4"):
        list(frames)


@pytest.mark.parametrize("every", [0, -1, float("nan"), float("inf")])
def test_an_impossible_interval_is_refused(every):
    with pytest.raises(InputError, match="above 0"):
        next(sample_video("any.mp4", every))


def test_a_real_recording(shared):
    frames = list(sample_video(shared / "data/video/dashcam.mp4", every=4))
    assert [round(frame.seconds) for frame in frames] == [0, 4, 8]
    assert frames[0].image.size == (960, 540)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("lost", [(28, 64), (0, 5)], ids=["middle", "start"])
def test_the_rest_of_a_video_is_read_after_damage(tmp_path, caplog, suffix, lost):
    if lost[0] == 0 and suffix != ".mp4":
        lost = (26, 34)  # the start holds these containers' own headers
    path = write_video(tmp_path / f"hole{suffix}", clock_frames(120))
    with av.open(str(path)) as container:
        places = [packet.pos for packet in container.demux(video=0)]
    content = bytearray(path.read_bytes())
    start, end = (places[number] for number in lost)
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    frames = list(sample_video(path, 10))
    assert [frame.seconds for frame in frames[-3:]] == [90, 100, 110]
    for frame in frames:
        assert np.mean(frame.image) == pytest.approx(2 * frame.seconds, abs=2.5)
    assert f"hole{suffix}: the video is damaged" in caplog.text


def test_a_sound_video_gives_no_warning(tmp_path, caplog):
    assert len(list(sample_video(write_video(tmp_path / "a.mp4", clock_frames(100)), 7))) == 15
    assert not caplog.text


def shown_hdr(path, transfer, signals):
    """What is shown of grey stripes with these signal values."""
    stripes = np.repeat(np.array(signals) * 65535, 16).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(np.tile(stripes[None, :, None], (16, 1, 3)), format="rgb48le")
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 1, width=frame.width, height=16, pix_fmt="yuv420p10le")
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9
        container.mux(stream.encode(frame) + stream.encode())
    (shown,) = sample_video(path)
    return np.asarray(shown.image)[8, 8::16, 1].tolist()


# Black, a grey card and paper white by ITU-R BT.2408, then two highlights.
@pytest.mark.parametrize(
    ("transfer", "signals"), [(18, [0, 0.38, 0.75, 0.85, 1]), (16, [0, 0.38, 0.58, 0.65, 0.75])]
)
def test_hdr_is_tone_mapped(tmp_path, transfer, signals):
    assert shown_hdr(tmp_path / "room.mp4", transfer, signals[:3]) == pytest.approx([0, 108, 255], abs=5)
    _, grey, white, bright, brightest = shown_hdr(tmp_path / "sky.mp4", transfer, signals)
    assert grey == pytest.approx(108, abs=5)
    assert 215 < white < bright < brightest
