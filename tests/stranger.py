"""The Python of someone who has installed a few packages, and not ours."""

import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement


def python_with(requirements, folder):
    """A virtual environment with links to just these installed packages and those that they require."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    wanted, seen = [Requirement(text) for text in requirements], set()
    while wanted:
        requirement = wanted.pop()
        package = distribution(requirement.name)
        assert requirement.specifier.contains(package.version, prereleases=True), requirement
        for extra in {"", *requirement.extras}:
            if (package.name, extra) not in seen:
                seen.add((package.name, extra))
                needs = map(Requirement, package.requires or [])
                wanted += [
                    need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})
                ]
                _link(package, site)
    return folder / "bin" / "python"


def _link(package, site):
    tops = {line.split(",")[0].split("/")[0] for line in package.read_text("RECORD").splitlines()}
    for name in tops - {"..", "__pycache__"}:
        if not (site / name).is_symlink():
            (site / name).symlink_to(package.locate_file(name))
