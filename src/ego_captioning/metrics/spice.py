"""SPICE (Anderson et al., 2016), through the official jar."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ego_captioning.errors import InputError
from ego_captioning.metrics.java import find_jar, run_java
from ego_captioning.metrics.measure import Measure

_PARSER_JARS = ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar")
# SPICE writes its results through the JavaScript engine that Java 15 removed.
_NEWEST_JAVA = 14


def require() -> Path:
    jar = find_jar("SPICE", "spice/spice-1.0.jar")
    missing = []
    if not all((jar.parent / "lib" / name).is_file() for name in _PARSER_JARS):
        missing.append(
            "Stanford CoreNLP 3.6.0 with its models (python -m pycocoevalcap.spice.get_stanford_models)"
        )
    version = re.search(r"(\d+)\.\d+", run_java("SPICE", "-Xinternalversion").partition("JRE")[2])
    if version and int(version[1]) > _NEWEST_JAVA:
        missing.append(f"Java {_NEWEST_JAVA} or older first on the PATH (this is Java {version[1]})")
    if missing:
        raise InputError(f"SPICE needs {' and '.join(missing)}")
    return jar


def measure(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> Measure:
    """Captions are tokenised and joined by spaces."""
    jar = require()
    images = [
        {"image_id": number, "test": candidate, "refs": list(group)}
        for number, (candidate, group) in enumerate(zip(candidates, references, strict=True))
    ]
    with tempfile.TemporaryDirectory() as folder:
        request, answer = Path(folder, "captions.json"), Path(folder, "scores.json")
        request.write_text(json.dumps(images), encoding="ascii")
        run_java("SPICE", "-Xmx8G", "-jar", jar, request, "-out", answer, "-subset", "-silent")
        try:
            scores = {
                int(row["image_id"]): row["scores"]["All"]["f"] for row in json.loads(answer.read_bytes())
            }
            return Measure.mean_of([float(scores[number]) for number in range(len(images))])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"SPICE failed: it did not give a score for each caption ({error!r})") from error
