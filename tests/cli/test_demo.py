"""The demo command, driven in Chromium, and the Space's app."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from stranger import python_with
from tiny_models import random_photos, save_tiny

import ego_captioning
from ego_captioning.cli import demo, main

SPACE = Path(__file__).parents[2] / "demo"
PATIENCE = 120_000  # milliseconds


@contextmanager
def serving(command, **options):
    """Yield the process, and the address that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stdout)
            yield process, next(filter(None, addresses))[0]
        finally:
            process.terminate()


@contextmanager
def visiting(address):
    """Yield the page, and fail afterwards if it asked another host for anything."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page, asked = browser.new_page(), []
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        yield page
        asked += page.eval_on_selector_all("link[href]", "links => links.map(link => link.href)")
        browser.close()
    assert [url for url in asked if not url.startswith((address, "data:", "blob:"))] == []


def drop(page, path):
    page.locator("input[type=file]").set_input_files(path)


def test_photos_and_a_bad_file_in_the_browser(tmp_path):
    model = save_tiny(tmp_path / "model")
    random_photos(1)[0].save(tmp_path / "photo.heic")
    (tmp_path / "<b>notes.jpg").write_text("not a photo")
    expected = ego_captioning.explain(tmp_path / "photo.heic", model)
    (temporary := tmp_path / "temporary").mkdir()
    # Gradio's own variables must not open the page to others.
    variables = {
        "TMPDIR": str(temporary),
        "GRADIO_SERVER_NAME": "0.0.0.0",
        "GRADIO_ANALYTICS_ENABLED": "True",
    }
    command = [sys.executable, "-m", "ego_captioning", "demo", "--model", model]

    with serving(command, env=os.environ | variables) as (process, address), visiting(address) as page:
        for _ in range(2):
            drop(page, tmp_path / "photo.heic")
            expect(page.locator("#caption textarea")).to_have_value(expected.caption.text)
            expect(page.locator("#maps .caption-label")).to_have_text(expected.words)
            expect(page.locator("#photo img")).to_have_js_property("naturalWidth", 96)
            share = expected.caption.context_probabilities["where"]["indoor"]
            expect(page.locator("#where")).to_contain_text(re.compile(rf"indoor\s*{share:.0%}"))

            drop(page, tmp_path / "<b>notes.jpg")
            expect(page.locator("#note").get_by_role("textbox")).to_have_value(
                re.compile(r"^[^/]*notes\.jpg: ")
            )
            expect(page.locator("#caption textarea")).to_have_value("")
            expect(page.locator("#maps img")).to_have_count(0)
        assert list(temporary.rglob("photo.heic"))
    assert process.returncode == 0
    assert not list(temporary.glob("ego-captioning*")) and not list(temporary.rglob("photo.heic"))


def test_the_space_runs_on_its_requirements_with_a_model_that_has_no_heat_maps(tmp_path):
    space = shutil.copytree(SPACE, tmp_path / "space")
    (space / "ego_captioning").symlink_to(Path(ego_captioning.__file__).parent)
    python = python_with(["gradio", *(space / "requirements.txt").read_text().split()], tmp_path / "venv")
    model = save_tiny(tmp_path / "model", "cnn-rnn", attention=False)
    (photo,) = random_photos(1)
    photo.save(tmp_path / "photo.png")
    (expected,) = ego_captioning.Captioner.load(model).caption_images([photo])

    variables = os.environ | {"MODEL": model, "GRADIO_TEMP_DIR": str(tmp_path / "uploads")}
    with (
        serving([python, "-u", "app.py"], cwd=space, env=variables) as (_, address),
        visiting(address) as page,
    ):
        drop(page, tmp_path / "photo.png")
        expect(page.locator("#caption textarea")).to_have_value(expected.text)
        expect(page.locator("#where")).to_be_hidden()


def test_a_port_in_use(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["demo", "--port", port]) == 1
    assert f"cannot listen on port {port}" in capsys.readouterr().err


def test_without_gradio(monkeypatch, capsys):
    monkeypatch.setattr(demo, "find_spec", lambda name: None)
    assert main(["demo"]) == 1
    assert "pip install gradio" in capsys.readouterr().err
