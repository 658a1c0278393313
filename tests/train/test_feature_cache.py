import shutil

import pytest
import torch
from PIL import Image

from ego_captioning import Captioner
from ego_captioning.models.backbone import Backbone
from ego_captioning.models.modeling_captioner import EncodedPhotos
from ego_captioning.models.modeling_egoformer_context import Context
from ego_captioning.train import feature_cache

FROZEN = "optimizer.part_learning_rates={backbone: 0, context_backbone: 0}"


@pytest.fixture
def photos_encoded(monkeypatch):
    sizes, forward = [], Backbone.forward
    monkeypatch.setattr(
        Backbone, "forward", lambda self, pixels: sizes.append(len(pixels)) or forward(self, pixels)
    )

    def since_last_asked():
        total = sum(sizes)
        sizes.clear()
        return total

    return since_last_asked


def test_cached_features_give_the_losses_of_uncached_ones(run):
    still = "model.config={dropout: 0, attention_dropout: 0, activation_dropout: 0}"
    cached = run("egoformer-debug", FROZEN, still, "optimizer.eps=1e-2")
    uncached = run(
        "egoformer-debug", FROZEN, still, "optimizer.eps=1e-2", "cache_features=false", output="uncached"
    )
    losses = [[entry["loss"] for entry in result.progress.history] for result in (cached, uncached)]
    assert losses[0] == pytest.approx(losses[1], abs=2e-3)


def test_only_a_changed_photo_backbone_or_preprocessing_is_computed_again(
    run, toy_data, tmp_path, photos_encoded
):
    data = shutil.copytree(toy_data, tmp_path / "data")

    def encoded(name, *settings):
        run("puret-debug", f"data={data}", "max_steps=1", *settings, output=name)
        return photos_encoded()

    assert encoded("first") == 19
    assert encoded("wider", "model.config.hidden_size=16") == 0
    Image.new("RGB", (9, 9)).save(data / "static" / "Split04" / "0.png")
    assert encoded("photo") == 1
    assert encoded("weights", "seed=1") == 19
    assert encoded("scaling", "model.images.image_mean=[0, 0, 0]") == 19
    for file in (tmp_path / "cache").rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-9])
    assert encoded("damaged") == 19


def test_sentences_without_photos_are_learnt_and_the_bank_grows_in_fine_tuning(run, tmp_path, monkeypatch):
    class Tower:
        model = torch.nn.Identity()

        def embed(self, texts):
            seeds = (int(feature_cache.content_key(text.encode())[:8], 16) for text in texts)
            vectors = [torch.randn(96, generator=torch.Generator().manual_seed(seed)) for seed in seeds]
            return torch.nn.functional.normalize(torch.stack(vectors))

    monkeypatch.setattr(feature_cache.TextTower, "load", lambda *_: Tower())
    sentences = ["I am oiling a lathe.", "I am feeding two hens."]
    (tmp_path / "mine.txt").write_text("\r\n\r\n".join(sentences), "utf-8-sig")
    config = (
        "{context_source: sentence_bank, context_backbone: null, context_classifier: pooled, bank_rank: 4}"
    )
    settings = [
        f"model.config={config}",
        f"sentences.files={tmp_path / 'mine.txt'}",
        "sentences.own_share=[1, 1]",
    ]
    result = run(
        "egoformer-debug",
        FROZEN,
        *settings,
        "photos.validation_limit=1",
        "epochs=50",
        "validate_every=50",
        "batch_size=14",
        "optimizer.learning_rate=1e-2",
    )
    captioner = Captioner.load(result.model, precision="float32")
    model, bank = captioner.model, captioner.model.context_encoder.bank
    assert len(bank.codes) == 2 + 3

    context = model.context_encoder.from_codes(bank.codes[:2])
    encoded = EncodedPhotos(
        last_hidden_state=context, memories=model.project_memories(None, Context(context))
    )
    assert (
        captioner.processor.batch_decode(model.generate(encoder_outputs=encoded), skip_special_tokens=True)
        == sentences
    )

    (tmp_path / "more.txt").write_text("I am tuning a harp.")
    more = [f"model.start_from={result.model}", f"sentences.files={tmp_path / 'more.txt'}", "max_steps=1"]
    grown = Captioner.load(run("finetune", *more, output="more").model).model.context_encoder.bank
    torch.testing.assert_close(grown.codes[:5], bank.codes)
    assert len(grown.codes) == 5 + 1  # a second row of a photo's caption would give its answer away
