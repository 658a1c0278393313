import json
from types import SimpleNamespace

import pytest
from safetensors.torch import load_file
from toy_data import write_toy_data

from ego_captioning.train.run import train
from ego_captioning.train.state import read_progress


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    return write_toy_data(tmp_path_factory.mktemp("toy"))


@pytest.fixture(autouse=True)
def own_feature_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("ego_captioning.train.feature_cache.cache_folder", lambda: tmp_path / "cache")


@pytest.fixture
def run(toy_data, tmp_path):
    """Trains in this process, and gives what the run left."""

    def run(recipe, *overrides, output="run"):
        folder = tmp_path / output
        model = train(recipe, [f"data={toy_data}", f"output={folder}", *overrides])
        return SimpleNamespace(
            folder=folder,
            model=model,
            progress=read_progress(folder),
            state=load_file(folder / "state.safetensors"),
            record=json.loads((model / "training.json").read_text()),
        )

    return run
