"""These need a GPU, and neither the network nor ../shared."""

import pytest
import torch
from tiny_models import random_photos, tiny_model, tiny_processor

from ego_captioning.train.loop import Loop

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize("recipe", ["egoformer-debug", "puret-debug"])
def test_mixed_precision_lowers_the_loss(run, recipe, precision):
    if precision == "bf16" and not torch.cuda.is_bf16_supported():
        pytest.skip("this GPU has no bfloat16")
    history = run(recipe, f"mixed_precision={precision}", "epochs=6", "batch_size=4").progress.history
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]


def test_an_interrupted_run_resumes(run, monkeypatch):
    settings, step = (
        ["mixed_precision=fp16", "checkpoint_every=1", "epochs=3", "optimizer.eps=1e-3"],
        Loop._step,
    )

    def interrupted(self, batches):
        if self.progress.step == 3:
            raise KeyboardInterrupt
        step(self, batches)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "_step", interrupted)
        run("puret-debug", *settings)
    resumed, unbroken = run("puret-debug", *settings), run("puret-debug", *settings, output="unbroken")
    torch.testing.assert_close(resumed.state, unbroken.state, atol=1e-3, rtol=1e-2)


def test_scst_earns_reward(run):
    start = run("puret-debug", "epochs=6", output="start").model
    result = run("puret-2-scst", f"model.start_from={start}", "epochs=2", "workers=0", "mixed_precision=fp16")
    assert result.progress.history[-1]["reward"] > 0


@pytest.mark.parametrize("kind", ["egoformer", "puret", "cnn-rnn"])
def test_generate_in_half_precision_starts_as_in_float32(kind):
    inputs = tiny_processor(kind)(images=random_photos(3), return_tensors="pt").to("cuda")
    options = {"num_beams": 3, "output_logits": True, "return_dict_in_generate": True}
    exact = tiny_model(kind).cuda().generate(**inputs, **options)
    half = tiny_model(kind).cuda().half().generate(**inputs, **options)
    torch.testing.assert_close(half.logits[0].float(), exact.logits[0], atol=0.1, rtol=0)
    assert all(logits.isfinite().all() for logits in half.logits)
