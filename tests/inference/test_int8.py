import copy

import pytest
import torch
from tiny_models import TINY_VIT, random_photos, save_tiny, tiny_model, tiny_processor
from torch import nn
from torch.nn import functional as F

from ego_captioning.errors import UsageError
from ego_captioning.inference import precision
from ego_captioning.inference.captioner import Captioner
from ego_captioning.inference.int8 import Int8ConvAfterRelu, Int8Layer, Int8Linear, quantise
from ego_captioning.models.backbone import Backbone

needs_int8 = pytest.mark.skipif(not precision.cpu_has_int8(), reason="needs an x86 CPU with AVX2")


@pytest.mark.parametrize(
    ("name", "instructions", "dtype"),
    [
        ("AMD EPYC", "avx512_bf16 avx512_vnni", torch.bfloat16),
        ("Intel Xeon", "amx_bf16 avx512_bf16 avx512_vnni", torch.bfloat16),
        ("Intel Xeon", "avx512_bf16 avx512_vnni", torch.int8),
        ("Intel Core i7", "avx_vnni", torch.int8),
        ("AMD Ryzen", "", torch.int8),
    ],
)
def test_the_number_format_follows_the_cpu(monkeypatch, name, instructions, dtype):
    capabilities = {"cpu_name": name} | dict.fromkeys(["avx2", *instructions.split()], True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert precision.choose_backbone_dtype("auto", torch.device("cpu")) == dtype
    assert precision.choose_backbone_dtype("float32", torch.device("cpu")) == torch.float32


def test_other_cpus_stay_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "Cortex-A76", "neon": True})
    assert precision.choose_backbone_dtype("auto", torch.device("cpu")) == torch.float32


@needs_int8
@pytest.mark.parametrize("tokens", [1, 5, 200])
@torch.no_grad()
def test_the_largest_weights_and_inputs_do_not_overflow(tokens):
    torch.manual_seed(0)
    for layer, quantised, inputs in (
        (nn.Linear(64, 48), Int8Linear, torch.ones(tokens, 64)),
        (nn.Conv2d(32, 16, 3, padding=1), Int8ConvAfterRelu, torch.ones(1, 32, tokens, 4)),
    ):
        layer.weight.copy_(layer.weight.sign())
        torch.testing.assert_close(quantised(layer)(inputs), layer(inputs), rtol=0.02, atol=0.1)


@needs_int8
@pytest.mark.skipif(bool(torch.cpu.get_capabilities().get("amx_bf16")), reason="AMX never takes int8")
@torch.no_grad()
def test_a_convolutions_weights_are_not_laid_out_anew_for_each_photo(capfd):
    layer, photo = Int8ConvAfterRelu(nn.Conv2d(2048, 512, 1)), torch.ones(1, 2048, 7, 10)
    layer(photo)
    capfd.readouterr()
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        layer(photo)
    kernels = [line for line in capfd.readouterr().out.splitlines() if ",exec," in line]
    assert kernels
    assert not [line for line in kernels if ",reorder," in line and "src:s8" in line]


@needs_int8
@pytest.mark.parametrize("bias", [True, False])
@torch.no_grad()
def test_a_huge_token_does_not_blur_its_neighbours(bias):
    torch.manual_seed(0)
    linear, tokens = nn.Linear(64, 48, bias), torch.randn(2, 3, 64)
    tokens[0, 0] *= 1e4
    tokens[0, 1], tokens[1, 0], tokens[1, 1] = 0, tokens[1, 0].abs(), -tokens[1, 1].abs()
    layer, exact = Int8Linear(linear), linear(tokens)
    assert ((layer(tokens) - exact).norm(dim=-1) <= 0.02 * exact.norm(dim=-1) + 1e-6).all()
    torch.testing.assert_close(layer(tokens[1:]), layer(tokens)[1:], atol=1e-6, rtol=0)


@needs_int8
@pytest.mark.parametrize(
    ("name", "options", "side"),
    [
        *(
            ("tiny/vit", TINY_VIT | {"model_type": kind, "num_hidden_layers": 2}, 32)
            for kind in ("vit", "siglip_vision_model", "dinov2")
        ),
        ("resnet10t", {"zero_init_last": False}, 64),
        ("resnet26", {"output_stride": 16, "zero_init_last": False}, 64),
        (
            "swin_tiny_patch4_window7_224",
            {"img_size": 56, "embed_dim": 24, "depths": [2, 2], "num_heads": [2, 2]},
            56,
        ),
    ],
)
@torch.no_grad()
def test_a_quantised_backbone_keeps_its_keys_and_its_output(name, options, side):
    torch.manual_seed(0)
    backbone, pixels = Backbone(name, options).eval(), torch.randn(2, 3, side, side)
    before, weights = backbone(pixels).grid, backbone.state_dict()
    quantise(backbone)
    assert any(isinstance(module, Int8Layer) for module in backbone.modules())
    assert list(backbone.state_dict()) == list(weights)
    torch.testing.assert_close(backbone.state_dict(), weights, atol=0.005, rtol=0)
    torch.testing.assert_close(backbone(pixels[1:]).grid, backbone(pixels).grid[1:], atol=0.02, rtol=0)
    assert copy.deepcopy(backbone)(pixels).grid.equal(backbone(pixels).grid)
    assert F.cosine_similarity(backbone(pixels).grid, before, dim=-1).min() > 0.999


@needs_int8
def test_a_model_saved_from_the_fast_path_loads_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: False)
    fast, photos = Captioner.load(save_tiny(tmp_path / "a"), device="cpu"), random_photos(2)
    assert any(isinstance(module, Int8Linear) for module in fast.model.modules())
    fast.model.save_pretrained(tmp_path / "b")
    fast.processor.save_pretrained(tmp_path / "b")
    original, saved = (Captioner.load(tmp_path / name, precision="float32").model for name in "ab")
    torch.testing.assert_close(saved.state_dict(), original.state_dict(), atol=0.005, rtol=0)
    assert len(fast.caption_images(photos)) == 2


@needs_int8
def test_a_quantised_model_is_refused_for_the_exact_path(tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: False)
    fast = Captioner.load(save_tiny(tmp_path), device="cpu")
    assert Captioner(fast.model, fast.processor, device="cpu").caption_images(random_photos(1))
    with pytest.raises(UsageError, match="load it again"):
        Captioner(fast.model, fast.processor, device="cpu", precision="float32")


@needs_int8
def test_a_half_precision_model_takes_the_int8_path_too(monkeypatch):
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: False)
    fast = Captioner(tiny_model().bfloat16(), tiny_processor(), device="cpu")
    assert any(isinstance(module, Int8Linear) for module in fast.model.modules())
    assert len(fast.caption_images(random_photos(2))) == 2
