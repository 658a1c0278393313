import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import save_tiny

from ego_captioning import InputError
from ego_captioning.checkpoints.loading import load_captioner
from ego_captioning.cli import main


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_converting_never_runs_what_a_file_holds(tmp_path, capsys):
    torch.save({"model": Payload(tmp_path / "ran")}, tmp_path / "odd.pth")
    assert main(["convert", "egoformer", str(tmp_path / "odd.pth"), str(tmp_path / "out")]) == 1
    assert "odd.pth: not a checkpoint of plain tensors" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("keep", [0, 200])
def test_converting_a_cut_file_names_it(tmp_path, capsys, keep):
    path = tmp_path / "cut.pth"
    torch.save({"weight": torch.ones(99)}, path)
    path.write_bytes(path.read_bytes()[:keep])
    assert main(["convert", "transformer", str(path), str(tmp_path / "out")]) == 1
    assert "cut.pth: not a" in capsys.readouterr().err


def test_converting_needs_an_empty_folder_and_for_puret_a_vocabulary(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    assert main(["convert", "egoformer", "any.pth", str(tmp_path)]) == 1
    assert (tmp_path / "mine.txt").read_text() == "kept"
    assert main(["convert", "puret", "any.pth", str(tmp_path / "out")]) == 2


def test_wrong_names_say_what_to_do(tmp_path):
    with pytest.raises(InputError, match="did you mean egoformer"):
        load_captioner("egofromer")
    with pytest.raises(InputError, match=r"no config\.json"):
        load_captioner(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(InputError, match="a bert model"):
        load_captioner(tmp_path)


def test_damaged_or_incomplete_weights_are_refused(tmp_path):
    weights = Path(save_tiny(tmp_path)) / "model.safetensors"
    save_file({key: x.clone() for key, x in load_file(weights).items() if key != "lm_head.bias"}, weights)
    with pytest.raises(InputError, match=r"lack lm_head\.bias"):
        load_captioner(tmp_path)
    weights.write_bytes(weights.read_bytes()[:500])
    with pytest.raises(InputError, match="cannot load"):
        load_captioner(tmp_path)
