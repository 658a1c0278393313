"""`generate()` where a verifier chooses the caption."""

import pytest
import torch
from tiny_models import random_photos
from transformers import AutoModelForImageTextToText, GenerationConfig
from verified_models import SENTENCES, verified_model

from ego_captioning import Captioner
from ego_captioning.models.caption_evidence import Rater


@pytest.fixture
def parts():
    model, processor = verified_model()

    def write(photos=3, text=None, **options):
        inputs = processor(images=random_photos(photos), text=text, return_tensors="pt")
        return model.generate(**inputs, **options)

    return model, processor, write


@pytest.fixture
def prefer(parts, monkeypatch):
    """Stands in for a fitted verifier: these captions have these chances of the four verdicts."""

    def prefer(ratings):
        def rate(_, captions, ask_decoder):
            texts = map(parts[1].batch_decode, captions)
            return [torch.tensor([ratings.get(x, [0.0, 0.0, 0.0, 1.0]) for x in some]) for some in texts]

        monkeypatch.setattr(Rater, "rate", rate)

    return prefer


def texts(processor, ids):
    return processor.batch_decode(ids, skip_special_tokens=True)


@pytest.mark.parametrize(
    ("detailed", "general", "expected"),
    [
        (0.85, 0.9, "I am cutting a leek on a board."),
        (0.3, 0.9, "I am preparing food."),
        (0.05, 0.1, "I am working on something."),
    ],
)
def test_it_says_the_most_specific_thing_that_is_probably_true(parts, prefer, detailed, general, expected):
    _, processor, write = parts
    prefer(
        {
            "I am cutting a leek on a board.": [detailed, 0, 0, 1 - detailed],
            "I am preparing food.": [general, 0, 0, 1 - general],
            "I am working on something.": [0.0, 0.9, 0, 0.1],
        }
    )
    assert texts(processor, write(1)) == [expected]


@pytest.mark.parametrize(
    ("chance", "expected"), [(0.75, "I am in a park."), (0.95, "I am in a park with someone.")]
)
def test_company_needs_more_evidence_than_other_details(parts, prefer, chance, expected):
    _, processor, write = parts
    prefer({"I am in a park.": [0.8, 0, 0.2, 0], "I am in a park with someone.": [chance, 0, 1 - chance, 0]})
    assert texts(processor, write(1)) == [expected]
    prefer({"I am in a park.": [0.8, 0, 0.2, 0], "I am in a park with a bench.": [chance, 0, 1 - chance, 0]})
    assert texts(processor, write(1)) == ["I am in a park with a bench."]


def test_a_caption_and_its_confidence_do_not_depend_on_the_batch_or_on_saving(parts, tmp_path):
    model, processor, _ = parts
    photos = random_photos(5)
    together = Captioner(model, processor, precision="float32").caption_images(photos)
    model.save_pretrained(tmp_path)
    loaded = AutoModelForImageTextToText.from_pretrained(tmp_path)
    assert loaded.config.format_version == 2
    alone = [Captioner(loaded, processor, precision="float32").caption_images([x])[0] for x in photos]
    assert [x.text for x in alone] == [x.text for x in together]
    assert [x.confidence for x in alone] == pytest.approx([x.confidence for x in together], abs=1e-4)


def test_confidence_is_the_chance_of_being_right(parts, prefer):
    model, processor, _ = parts
    prefer({"I am in a park.": [0.5, 0.25, 0.125, 0.125]})
    (caption,) = Captioner(model, processor, precision="float32").caption_images(random_photos(1))
    assert (caption.text, caption.confidence) == ("I am in a park.", 0.5)


@torch.no_grad()
def test_captions_scored_together_get_the_scores_that_each_gets_alone(parts):
    model, processor, _ = parts
    inputs = processor(images=random_photos(8), return_tensors="pt")
    sentences = [*map(tuple, processor.word_ids(SENTENCES))]
    captions = [[*sentences[photo : 1 + photo + photo * 5 % 7], sentences[photo][:3]] for photo in range(8)]
    scores = model.rater(model.encode(**inputs)).log_probabilities(captions)
    for photo, of_photo in enumerate(captions):
        encoded = model.encode(**{name: x[photo : photo + 1] for name, x in inputs.items()})
        for caption, got in zip(of_photo, scores[photo], strict=True):
            ids = torch.tensor([[model.config.bos_token_id, *caption[:-1]]])
            expected = model(encoder_outputs=encoded, decoder_input_ids=ids).logits[0].log_softmax(-1)
            assert got == pytest.approx(expected[range(len(caption)), caption].numpy(), abs=1e-4)


def test_the_confidence_that_the_search_leaves_is_the_one_worked_out_anew(parts):
    model, processor, _ = parts
    inputs = processor(images=random_photos(3), return_tensors="pt")
    ids = model.generate(encoder_outputs=(encoded := model.encode(**inputs)))
    for rows in (ids, ids.roll(1, 0)):
        anew = model.caption_confidence(model.encode(**inputs), rows)
        assert model.caption_confidence(encoded, rows) == pytest.approx(anew, abs=1e-5)


def test_prompts_of_different_lengths_are_kept(parts):
    _, processor, write = parts
    prompts = ["I am washing", "I am cutting a leek on", "I am watching a man"]
    captions = texts(processor, write(text=prompts))
    assert all(caption.startswith(prompt) for caption, prompt in zip(captions, prompts, strict=True))
    assert captions[1] == "I am cutting a leek on a board."


@pytest.mark.parametrize("options", [{}, {"num_beams": 1}, {"num_return_sequences": 3}])
def test_asking_for_scores_changes_no_caption(parts, options):
    _, _, write = parts
    plain = write(**options)
    output = write(**options, return_dict_in_generate=True, output_scores=True, output_attentions=True)
    assert torch.equal(output.sequences, plain)
    assert len(output.scores) >= plain.shape[1] - 1
    assert output.cross_attentions


def test_several_captions_differ_and_the_best_comes_first(parts):
    _, processor, write = parts
    several = texts(processor, write(1, num_return_sequences=3))
    assert len(set(several)) == 3
    assert several[:1] == texts(processor, write(1))


def test_limits_and_banned_words_hold(parts):
    _, processor, write = parts
    assert write(max_new_tokens=3).shape[1] <= 4
    assert write(generation_config=GenerationConfig(max_length=7)).shape[1] <= 7
    assert all(len(x) >= 9 for x in processor.word_ids(texts(processor, write(min_new_tokens=9))))
    (usual,) = processor.word_ids(texts(processor, write(1)))
    assert usual[2] not in write(1, bad_words_ids=[[usual[2]]])
    assert usual[2] not in write(1, suppress_tokens=[0, 1, usual[2]])


def test_the_decoder_speaks_for_itself_when_asked_or_steered(parts):
    _, processor, write = parts
    assert all(caption.startswith("I am ") for caption in texts(processor, write()))
    own = write(verify=False)
    assert not {*SENTENCES} & {*texts(processor, own)}
    assert torch.equal(write(logits_processor=[lambda _, scores: scores]), own)
