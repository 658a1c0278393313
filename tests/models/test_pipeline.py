import datasets
import pytest
from PIL import Image
from tiny_models import random_photos, save_tiny
from transformers import AutoProcessor, pipeline
from transformers.pipelines.pt_utils import KeyDataset


@pytest.fixture(scope="module", params=["egoformer", "puret"])
def folder(request, tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("model"), request.param, seed=3)


@pytest.fixture(scope="module")
def pipe(folder):
    return pipeline("image-captioning", model=folder, device="cpu")


@pytest.fixture
def paths(tmp_path):
    for index, photo in enumerate(random_photos(5)):
        photo.save(tmp_path / f"{index}.png")
    return sorted(tmp_path.glob("*.png"))


def test_every_kind_of_input_gives_the_models_own_captions(pipe, paths):
    ids = pipe.model.generate(**pipe.processor(images=paths, return_tensors="pt"))
    expected = [
        [{"generated_text": text}] for text in pipe.processor.batch_decode(ids, skip_special_tokens=True)
    ]
    assert pipe(paths[0]) == pipe(str(paths[0])) == pipe(Image.open(paths[0])) == expected[0]
    assert pipe(paths) == pipe(tuple(paths), batch_size=2) == expected
    assert pipe([]) == []
    rows = datasets.Dataset.from_dict({"image": list(map(str, paths))}).cast_column("image", datasets.Image())
    for lazy in ((path for path in paths), iter(paths), rows, rows["image"], KeyDataset(rows, "image")):
        assert list(pipe(lazy, batch_size=3)) == expected


def test_a_bad_photo_does_not_end_its_batch(pipe, paths):
    paths[1].write_bytes(b"")
    results = pipe(paths[:3], batch_size=3)
    assert "1.png" in results[1][0]["error"]
    assert [results[0], results[2]] == pipe([paths[0], paths[2]])
    with pytest.raises(ValueError, match=r"1\.png"):
        pipe(paths[1])


def test_prompts_several_sequences_and_context(pipe, paths):
    results = pipe(paths[0], prompt="I see", num_beams=3, num_return_sequences=2, return_context=True)
    assert len({result["generated_text"] for result in results}) == 2
    assert all(result["generated_text"].startswith("I see") for result in results)
    tags = {"where", "when", "whom"} if pipe.model.config.model_type == "egoformer" else set()
    assert results[0].keys() == {"generated_text", *tags}


def test_the_stock_pipeline_agrees(folder, pipe, paths):
    stock = pipeline("image-text-to-text", model=folder, device="cpu")
    for text in ("", "I am"):
        assert (
            stock(str(paths[0]), text=text)[0]["generated_text"]
            == pipe(paths[0], text=text)[0]["generated_text"]
        )
    several = stock(list(map(str, paths[:2])), text=["", ""])
    assert [row["generated_text"] for row in several] == [row[0]["generated_text"] for row in pipe(paths[:2])]


def test_a_saved_pipeline_loads_again(pipe, paths, tmp_path):
    pipe.save_pretrained(tmp_path / "saved")
    assert pipeline("image-captioning", model=str(tmp_path / "saved"), device="cpu")(paths[0]) == pipe(
        paths[0]
    )


def test_the_processor_gives_decoder_inputs_only_for_text(folder):
    processor, photos = AutoProcessor.from_pretrained(folder), random_photos(2)
    assert "decoder_input_ids" not in processor(images=photos)
    assert processor(images=photos, text="I am", return_tensors="pt")["decoder_input_ids"].shape == (2, 3)
