import datasets
import pytest


@pytest.fixture(autouse=True)
def offline_datasets(tmp_path_factory, monkeypatch):
    """Keep `datasets` off the network and out of the user's cache."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path_factory.mktemp("cache"))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
