"""Finding and running the official Java scorers, which come with pycocoevalcap."""

import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from ego_captioning.errors import InputError


def find_jar(metric: str, name: str) -> Path:
    """The jar `name` inside pycocoevalcap, once it is clear that there is a Java to run it."""
    package = find_spec("pycocoevalcap")
    folders = (package and package.submodule_search_locations) or []
    jar = next((path for folder in folders if (path := Path(folder, name)).is_file()), None)
    missing = []
    if jar is None:
        missing.append("the official scorer (pip install 'ego-captioning[java-metrics]')")
    if not shutil.which("java"):
        missing.append("a Java runtime on the PATH (on Debian or Ubuntu: apt install default-jre-headless)")
    if missing or jar is None:
        raise InputError(f"{metric} needs {' and '.join(missing)}")
    return jar


def run_java(metric: str, *arguments: str | Path, text: str = "") -> str:
    """Run Java with `text` as its input, and return what it prints."""
    finished = subprocess.run(
        ["java", "-Dfile.encoding=UTF-8", *arguments],
        input=text,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if finished.returncode:
        said = " ".join((finished.stderr or finished.stdout).split())[:400]
        raise InputError(f"{metric} failed: Java ended with status {finished.returncode}: {said}")
    return finished.stdout
