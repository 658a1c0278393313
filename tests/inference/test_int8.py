import copy
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny_models import TINY_SWIN, TINY_VIT, random_photos, tiny_model, tiny_processor
from torch.nn import functional as F

from ego_captioning import CaptionEnsemble, Captioner, explain
from ego_captioning.inference import int8_backbone, int8_conversion, int8_graph, precision
from ego_captioning.inference.int8_backbone import use_int8, uses_int8
from ego_captioning.models.backbone import Backbone
from ego_captioning.train import feature_cache

VIT = TINY_VIT | {"hidden_size": 64, "intermediate_size": 96}


@pytest.fixture(scope="module", autouse=True)
def convert_tiny_backbones_too(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EGO_CAPTIONING_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(int8_backbone, "_FEWEST_PARAMETERS", 0)
        patch.setattr(precision, "cpu_has_bfloat16", lambda: False)
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EGO_CAPTIONING_CACHE", str(tmp_path))
    return tmp_path / "backbones"


def tiny_backbone(name="tiny/vit", options=VIT):
    torch.manual_seed(0)
    return Backbone(name, options).eval()


def converted(**changes):
    use_int8(backbone := tiny_backbone(options=VIT | changes), 32)
    return backbone


def fast_and_exact():
    settings = {"backbone": "resnet10t", "context_backbone_options": VIT}
    return [
        Captioner(tiny_model(**settings), tiny_processor(), device="cpu", precision=name)
        for name in ("auto", "float32")
    ]


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        *(
            ("tiny/vit", VIT | {"model_type": kind}, (32, 32))
            for kind in ("vit", "siglip_vision_model", "dinov2")
        ),
        ("resnet14t", {"output_stride": 16, "zero_init_last": False}, (45, 67)),
        ("swin_tiny_patch4_window7_224", TINY_SWIN | {"embed_dim": 32, "depths": [2, 1]}, (56, 56)),
    ],
)
@torch.no_grad()
def test_int8_is_near_float32_and_the_same_in_any_batch(name, options, shape):
    backbone, pixels = tiny_backbone(name, options), torch.randn(3, 3, *shape)
    exact, weights = backbone(pixels), copy.deepcopy(backbone.state_dict())
    use_int8(backbone, max(shape), any_shape=shape[0] != shape[1])
    fast = backbone(pixels)
    assert (fast.grid - exact.grid).abs().max() > 1e-4 * exact.grid.std()
    assert F.cosine_similarity(fast.grid, exact.grid, dim=-1).min() > 0.999
    assert F.cosine_similarity(fast.pooled, exact.pooled, dim=-1).min() > 0.999
    assert fast.class_tokens.shape == exact.class_tokens.shape
    assert backbone(pixels[1:2]).grid.equal(fast.grid[1:2])
    torch.testing.assert_close(backbone.state_dict(), weights, atol=0, rtol=0)


def test_neighbouring_weights_fit_the_sums_of_a_cpu_without_vnni():
    weight = np.random.default_rng(0).choice(np.float32([-1, 1]), (65, 8))
    levels, steps = int8_graph._rounded(weight, sums_saturate=True)
    assert 255 * np.abs(levels[:-1:2].astype(int) + levels[1::2]).max() < 2**15
    np.testing.assert_allclose(levels * steps, weight, atol=0.01)


@torch.no_grad()
def test_a_backbone_is_converted_once_and_again_if_it_or_the_file_changes(cache, caplog):
    pixels = torch.ones(1, 3, 32, 32)
    before = converted()(pixels).grid
    (file,) = cache.glob("*.onnx")
    written, content = file.stat().st_mtime_ns, bytearray(file.read_bytes())
    assert converted()(pixels).grid.equal(before)
    assert file.stat().st_mtime_ns == written

    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert converted()(pixels).grid.equal(before)
    assert "is damaged" in caplog.text

    converted(num_attention_heads=4)  # the same weights
    trained = tiny_backbone()
    next(trained.parameters()).add_(1)
    use_int8(trained, 32)
    assert len(list(cache.glob("*.onnx"))) == 3


def test_an_unwritable_cache_only_costs_time(cache, caplog):
    cache.touch()
    assert uses_int8(converted())
    assert "each start converts again" in caplog.text


@pytest.mark.parametrize("fault", ["no runtime", "wrong features"])
@torch.no_grad()
def test_where_int8_fails_float32_is_used_with_a_warning(cache, monkeypatch, caplog, fault):
    if fault == "no runtime":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    else:
        rounded = int8_graph._rounded
        monkeypatch.setattr(int8_graph, "_rounded", lambda weight, saturate: rounded(50 * weight, saturate))
    pixels = torch.ones(1, 3, 32, 32)
    assert converted()(pixels).grid.equal(tiny_backbone()(pixels).grid)
    assert "Using float32" in caplog.text
    assert not list(cache.glob("*.onnx"))


def test_one_cell_that_differs_does_not_cost_the_fast_path():
    backbone, photo = tiny_backbone(), torch.ones(1, 3, 32, 32)
    grid, *rest = (part.detach().numpy() for part in backbone(photo))
    session = SimpleNamespace(run=lambda *_: [grid, *rest])
    grid[0, 0, 0] *= -10
    int8_conversion._compare(session, backbone, photo)
    grid[0, 1:] *= -1
    with pytest.raises(ValueError, match="cosine of only"):
        int8_conversion._compare(session, backbone, photo)


def test_gradients_copies_and_changed_weights_are_left_to_pytorch():
    backbone, pixels = converted(), torch.ones(1, 3, 32, 32)
    exact = backbone(pixels).grid
    assert exact.requires_grad
    with torch.no_grad():
        assert not torch.allclose(backbone(pixels).grid, exact, atol=1e-5)
        torch.testing.assert_close(copy.deepcopy(backbone)(pixels).grid, exact)
        next(backbone.parameters()).add_(1)
        assert backbone(pixels).grid.equal(Backbone.forward(backbone, pixels).grid)


def test_converting_leaves_a_seeded_run_as_it_was(cache):
    backbone = tiny_backbone()
    before = torch.get_rng_state()
    int8_conversion.int8_session(backbone, 32, any_shape=False)
    assert torch.equal(torch.get_rng_state(), before)


def test_every_way_of_captioning_takes_the_fast_path_alike():
    (fast, exact), photos = fast_and_exact(), random_photos(5)
    assert all(map(uses_int8, fast.model.backbones()))
    captions = fast.caption_images(photos)
    ensemble = Captioner(CaptionEnsemble([fast.model]), fast.processor, device="cpu")
    for others in (
        fast.caption_files(photos, 2),
        ensemble.caption_images(photos),
        [explain(photo, fast).caption for photo in photos],
    ):
        for one, other in zip(captions, others, strict=True):
            assert (one.text, one.context) == (other.text, other.context)
            np.testing.assert_allclose(one.embedding, other.embedding, atol=1e-6)

    again = Captioner(fast.model, fast.processor, device="cpu", precision="float32")
    for one, other, undone in zip(captions, *(x.caption_images(photos) for x in (exact, again)), strict=True):
        assert one.embedding @ other.embedding > 0.999
        assert not np.array_equal(one.embedding, other.embedding)
        assert np.array_equal(undone.embedding, other.embedding)


def test_trainings_feature_cache_holds_the_fast_paths_features(tmp_path):
    fast, exact = fast_and_exact()
    accelerator = SimpleNamespace(
        device="cpu", process_index=0, num_processes=1, wait_for_everyone=lambda: None
    )
    images, (image,) = exact.processor.image_processor, random_photos(1)
    image.save(file := tmp_path / "a.png")
    store = feature_cache.feature_store(exact.model, images, torch.int8)
    photo = SimpleNamespace(source=file, feature_key="a")
    feature_cache.fill(store, [photo], exact.model, images, torch.int8, accelerator)
    for name, features in fast.backend.prepare(file, exact=True).items():
        assert name == "grid_mask" or store["a"][name].equal(features[0].half())
    assert not any(map(uses_int8, exact.model.backbones()))


def test_the_fast_path_gives_pytorch_one_thread_and_then_its_own_number_back():
    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(3)
    try:
        fast, _ = fast_and_exact()
        for module in (fast.model.backbone, fast.model.lm_head):
            module.register_forward_hook(lambda *_: seen.add(torch.get_num_threads()))
        assert len([*fast.caption_files(random_photos(6), 2), *fast.caption_images(random_photos(4))]) == 10
        assert seen == {1}
        with ThreadPoolExecutor(1) as pool:
            assert torch.get_num_threads() == pool.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(
    "code",
    [
        "from ego_captioning.inference.onnx_sessions import sums_saturate; sums_saturate()",
        "import ego_captioning.onnx_export.runtime",
    ],
)
def test_telemetry_is_off_before_the_runtime_is_imported(tmp_path, code):
    stand_in = "import os\nprint(os.environ['ORT_DISABLE_TELEMETRY'], flush=True)\nos._exit(0)"
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True)
    assert run.stdout.strip() == b"1"


@torch.no_grad()
def test_a_graph_that_fits_only_one_shape_is_not_used_for_any(caplog):
    backbone, pixels = tiny_backbone(options=VIT | {"model_type": "dinov2"}), torch.randn(1, 3, 64, 64)
    use_int8(backbone, 32, any_shape=True)
    assert "Using float32" in caplog.text
    assert backbone(pixels).grid.equal(Backbone.forward(backbone, pixels).grid)
