"""Small videos for tests."""

import av
import numpy as np
import pytest


def write_video(path, frames, *, rate=1, rotation=0, mirrored=False, tags=None, options=None):
    """Encode RGB arrays as H.264. `rotation` is how far a player must turn them, anticlockwise."""
    with av.open(str(path), "w", options=options or {"movflags": "use_metadata_tags"}) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream("libx264", rate=rate, options={"g": "12", "crf": "12"})
        stream.height, stream.width = frames[0].shape[:2]
        if rotation or mirrored:
            if not hasattr(stream, "set_display_rotation"):
                pytest.skip("this PyAV cannot write a turned video")
            stream.set_display_rotation(rotation, hflip=mirrored)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(pixels), format="rgb24")))
        container.mux(stream.encode())
    return path
