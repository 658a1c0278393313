"""What transformers' common model tests ask of its own models, for each of ours."""

import copy
import json
from pathlib import Path

import pytest
import torch
from every_model import KINDS, build, save
from tiny_models import random_photos, tiny_model, tiny_processor
from torch.nn import functional as F
from transformers import AutoModelForImageTextToText, AutoProcessor, pipeline

from ego_captioning.checkpoints.starter_table import PACKAGED, STARTERS
from ego_captioning.hub.card import starter_card

CAPTIONS = ["I am", "I"]
load = AutoModelForImageTextToText.from_pretrained


@pytest.fixture(scope="module", params=KINDS)
def folder(request, tmp_path_factory):
    return save(tmp_path_factory.mktemp("model"), request.param)


@pytest.fixture(scope="module")
def batch(folder):
    """Two photos of one shape."""
    processor = AutoProcessor.from_pretrained(folder)
    return dict(processor(images=random_photos(4)[::3], text_target=CAPTIONS, return_tensors="pt"))


def test_every_tensor_loads_and_the_outputs_have_their_usual_forms(folder, batch):
    model, report = load(folder, output_loading_info=True)
    assert not any(report.values())
    assert not any(x.is_meta for x in (*model.parameters(), *model.buffers()))
    output = model(**batch)
    assert output.logits.shape == (*batch["labels"].shape, model.config.vocab_size)
    torch.testing.assert_close(model(**batch, return_dict=False)[:2], (output.loss, output.logits))
    torch.testing.assert_close(copy.deepcopy(model)(**batch).logits, output.logits)
    with pytest.raises(ValueError, match="reads no text"):
        model(**batch, input_ids=batch["labels"])


def test_it_runs_in_half_precision(folder, batch):
    model = load(folder, dtype=torch.bfloat16)
    assert model(**batch).loss.item() == pytest.approx(load(folder)(**batch).loss.item(), rel=0.1)
    assert len(model.generate(**batch, max_length=4)) == 2


def test_resizing_the_embeddings_keeps_the_old_words_logits(folder, batch):
    model = load(folder)
    size, before = model.config.vocab_size, model(**batch).logits
    assert model.resize_token_embeddings(size + 3, mean_resizing=False).num_embeddings == size + 3
    after = model(**batch).logits
    assert after.shape[-1] == size + 3
    torch.testing.assert_close(after[..., :size], before, atol=1e-4, rtol=0)


def test_accumulated_batches_share_the_steps_loss_by_their_tokens(folder, batch):
    model, tokens = load(folder), (batch["labels"] != -100).sum()
    halves = [{name: x[row : row + 1] for name, x in batch.items()} for row in (0, 1)]
    shares = [model(**half, num_items_in_batch=tokens).loss for half in halves]
    torch.testing.assert_close(sum(shares), model(**batch).loss)


def test_eager_attention_is_honoured_and_gives_the_same(folder, batch, monkeypatch):
    fused = load(folder)
    expected, eager = fused(**batch).logits, load(folder, attn_implementation="eager")
    fused.set_attn_implementation("eager")
    monkeypatch.delattr(F, "scaled_dot_product_attention")
    for model in (eager, fused):
        torch.testing.assert_close(model(**batch).logits, expected, atol=1e-4, rtol=0)


def test_fused_attention_is_the_default_also_in_timm_and_others_are_refused(monkeypatch):
    options = {"backbone": "test_vit", "backbone_options": {"img_size": 32}, "context_backbone": None}
    model, calls = tiny_model(**options, context_heads=[]), []
    fused = F.scaled_dot_product_attention
    monkeypatch.setattr(F, "scaled_dot_product_attention", lambda *x, **y: calls.append(1) or fused(*x, **y))
    counts = []
    for name in ("sdpa", "eager", "sdpa"):
        calls.clear()
        model.set_attn_implementation(name)
        model.encode(torch.zeros(1, 3, 32, 32))
        counts.append(len(calls))
    assert counts[0] == counts[2] > model.config.encoder_layers and counts[1] == 0
    with pytest.raises(ValueError, match=r"(?i)flex"):
        model.set_attn_implementation("flex_attention")


def test_checkpointing_keeps_less_and_gives_the_same_gradients(folder, batch):
    def step(model):
        kept = []
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.numel()) or x, lambda x: x):
            loss = model.train()(**batch).loss
        loss.backward()
        return sum(kept), {name: x.grad for name, x in model.named_parameters() if x.grad is not None}

    plain, checkpointed = load(folder), load(folder)
    checkpointed.activation_checkpointing_enable({"use_reentrant": True})
    (usual, expected), (kept, gradients) = step(plain), step(checkpointed)
    torch.testing.assert_close(gradients, expected)
    assert kept < usual
    for part in (checkpointed.visual_encoder, checkpointed.decoder):
        assert all(layer.gradient_checkpointing for layer in getattr(part, "layers", ()))


@pytest.mark.parametrize("plan", ["all with buffers", "half"])
def test_offloading_to_disk_changes_nothing(folder, batch, plan, tmp_path):
    model = load(folder)
    half = {"device_map": "auto", "max_memory": {"cpu": model.get_memory_footprint() // 2}}
    options = half if plan == "half" else {"device_map": {"": "disk"}, "offload_buffers": True}
    offloaded = load(folder, offload_folder=tmp_path, **options)
    assert torch.equal(offloaded.generate(**batch, max_length=8), model.generate(**batch, max_length=8))
    with torch.no_grad():
        torch.testing.assert_close(offloaded(**batch).logits, model(**batch).logits)
    assert any(x.is_meta for x in offloaded.parameters())


def test_the_forward_pass_exports(folder, batch):
    model = load(folder)
    program = torch.export.export(model, (), batch).module()
    other = {name: x.flip(0) for name, x in batch.items()}
    torch.testing.assert_close(program(**other).logits, model(**other).logits, atol=1e-4, rtol=0)
    if "pixel_mask" in batch:
        other["pixel_mask"][0, -8:] = False
        with pytest.raises(RuntimeError, match="no padding"):
            program(**other)


def test_the_cards_task_works_on_a_folder_without_code(folder, tmp_path):
    (task,) = {starter_card(name, "owner/model").data.pipeline_tag for name in STARTERS}
    (photo,) = random_photos(1)
    photo.save(path := str(tmp_path / "photo.png"))
    pipe = pipeline(task, model=folder, trust_remote_code=True, device="cpu")
    ids = pipe.model.generate(**pipe.processor(images=photo, return_tensors="pt"))
    assert (
        pipe(path)
        == pipe(photo)
        == [{"generated_text": pipe.processor.decode(ids[0], skip_special_tokens=True)}]
    )


def test_a_pipeline_that_cannot_work_says_what_to_do(tmp_path):
    folder = save(tmp_path, "starter")
    with pytest.raises(ValueError, match="trust_remote_code=True"):
        pipeline("image-to-text", model=folder)
    with pytest.raises(ValueError, match="image-captioning"):
        pipeline("image-text-to-text", model=folder, device="cpu")("photo.jpg")
    assert "custom_pipelines" not in Path(folder, "config.json").read_text()


@pytest.mark.parametrize("frozen", [[], ["backbone"], ["context_backbone"]], ids=str)
def test_a_backbone_loads_as_frozen_as_it_was_saved(frozen, tmp_path):
    model = tiny_model()
    for name in frozen:
        getattr(model, name).requires_grad_(False)
    model.save_pretrained(tmp_path)
    fixed = {name.split(".")[0] for name, x in load(tmp_path).named_parameters() if not x.requires_grad}
    assert fixed == set(frozen)


@pytest.mark.parametrize(("name", "frozen"), [*((x, True) for x in STARTERS), (None, False)])
def test_without_that_record_a_starters_backbone_loads_frozen(name, frozen, tmp_path):
    tiny_model(
        "puret", backbone="tiny/vit", backbone_options=build("starter")[0].config.backbone_options
    ).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["frozen_backbones"]
    if name:
        config["backbone"] = json.loads((PACKAGED / name / "config.json").read_text())["backbone"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert load(tmp_path).backbone.is_frozen == frozen


def test_tag_words_export_too():
    model = tiny_model(context_source="tag_words", tag_word_ids={"where": [[7, 8], [9]], "when": [[10], []]})
    inputs = dict(tiny_processor()(images=random_photos(1), text="I am", return_tensors="pt"))
    program = torch.export.export(model, (), inputs | {"context_labels": torch.tensor([[0, 0, 0]])}).module()
    inputs["context_labels"] = torch.tensor([[1, 2, 0]])
    torch.testing.assert_close(program(**inputs).logits, model(**inputs).logits)
