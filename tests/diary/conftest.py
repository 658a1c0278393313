import pytest
from made_diaries import FakeModels, write_day

from ego_captioning.diary.api import Diary


@pytest.fixture
def models(monkeypatch):
    return FakeModels().install(monkeypatch.setattr)


@pytest.fixture
def photos(tmp_path):
    return write_day(tmp_path / "camera")


@pytest.fixture
def empty(tmp_path, models):
    return Diary(tmp_path / "diary")


@pytest.fixture
def diary(empty, photos):
    empty.add(photos)
    return empty
