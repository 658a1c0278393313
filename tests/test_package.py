import re
import subprocess
import sys
from pathlib import Path

import pytest

import ego_captioning
from ego_captioning.cli import COMMANDS
from ego_captioning.files import atomic_file, atomic_folder


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from ego_captioning.cli import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert not {{"torch", "transformers", "datasets"}} & set(sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert output.count("usage: ego-captioning") == len(COMMANDS) + 1


@pytest.mark.parametrize("name", ego_captioning.__all__)
def test_each_public_name_loads(name):
    assert getattr(ego_captioning, name).__name__ == name


def test_all_sql_is_in_the_diarys_store():
    """import-linter keeps `sqlite3` there. This finds a query sent through the store's own connection."""
    package = Path(ego_captioning.__file__).parent
    sql = re.compile(r"\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \w+ SET|PRAGMA) |\._database\b")
    folders = {file.parent for file in package.rglob("*.py") if sql.search(file.read_text("utf-8"))}
    assert folders - {package / "diary/store/migrations"} == {package / "diary/store"}


@pytest.mark.parametrize(("atomic", "inside"), [(atomic_file, ""), (atomic_folder, "file")])
def test_a_failed_write_leaves_the_old_content_and_no_litter(tmp_path, atomic, inside):
    with atomic(tmp_path / "target") as partial:
        (partial / inside).write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "target") as partial:
        (partial / inside).write_text("new")
        raise OSError("disk full")
    assert (tmp_path / "target" / inside).read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["target"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
def test_a_rust_librarys_failed_write_is_an_os_error_that_names_the_output(tmp_path, atomic):
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, models

    writes = {
        "No space left": lambda: Tokenizer(models.BPE()).save("/dev/full"),
        "No such file": lambda: save_file({}, tmp_path / "gone" / "model.safetensors"),
    }
    for cause, write in writes.items():
        with pytest.raises(OSError, match=f"cannot write .*result: .*{cause}"), atomic(tmp_path / "result"):
            write()
    assert not list(tmp_path.iterdir())
