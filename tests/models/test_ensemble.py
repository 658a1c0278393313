import pytest
import torch
from tiny_models import CORPUS, random_photos, save_tiny, tiny_model, tiny_processor

from ego_captioning import CaptionEnsemble, InputError
from ego_captioning.checkpoints.loading import load_captioner


@pytest.mark.parametrize("kind", ["egoformer", "puret", "cnn-rnn"])
def test_a_model_with_itself_equals_that_model(kind):
    model, inputs = tiny_model(kind), tiny_processor(kind)(images=random_photos(3), return_tensors="pt")
    options = {"num_beams": 3, "output_scores": True, "return_dict_in_generate": True}
    alone, twice = (
        model.generate(**inputs, **options),
        CaptionEnsemble([model, model]).generate(**inputs, **options),
    )
    assert twice.sequences.tolist() == alone.sequences.tolist()
    torch.testing.assert_close(twice.sequences_scores, alone.sequences_scores)


def test_two_checkpoints_decode_as_a_plain_loop_over_their_mean_probabilities(tmp_path):
    folders = [save_tiny(tmp_path / "a", "puret", 1), save_tiny(tmp_path / "b", "puret", 2, decoder_layers=3)]
    ensemble = CaptionEnsemble.from_pretrained(folders)
    pixels = tiny_processor("puret")(images=random_photos(3), return_tensors="pt")["pixel_values"]
    ids = torch.ones(3, 1, dtype=torch.long)
    for _ in range(8):
        mean = (
            sum(
                member(pixels, decoder_input_ids=ids).logits[:, -1].softmax(-1) for member in ensemble.members
            )
            / 2
        )
        ids = torch.cat([ids, mean[:, 5:].argmax(-1, keepdim=True) + 5], dim=1)
    assert ensemble.generate(pixels, min_length=9, max_length=9).tolist() == ids.tolist()
    assert all(
        member.generate(pixels, min_length=9, max_length=9).tolist() != ids.tolist()
        for member in ensemble.members
    )


def test_other_words_are_refused_even_when_there_are_as_many(tmp_path):
    other = [text.replace("dog", "zebra") for text in CORPUS]
    with pytest.raises(InputError, match=r"needs one vocabulary.*'dog'"):
        load_captioner([save_tiny(tmp_path / "a"), save_tiny(tmp_path / "b", corpus=other)])
    with pytest.raises(InputError, match="one photo size"):
        load_captioner([tmp_path / "a", save_tiny(tmp_path / "c", "puret")])
