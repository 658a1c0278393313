import torch
from tiny_models import random_photos, tiny_model, tiny_processor
from transformers import AutoModelForImageTextToText

from ego_captioning import CaptionEnsemble
from ego_captioning.models.generation_phrases import KnownPhrases


def test_only_runs_of_the_training_text_are_known():
    phrases = KnownPhrases(4096)
    phrases.init_own_tensors()
    phrases.add([[5, 6, 7, 8], [9, 7, 8, 0]])
    phrases.add([[3]])
    unknown = {(5,): 0, (3,): 0, (6,): 2, (5, 6, 7, 8): 0, (9, 6, 7, 8): 1, (6, 7, 8, 0): 1, (7, 8, 9): 2}
    assert {run: phrases.count_unknown(torch.tensor([run])).item() for run in unknown} == unknown


def test_the_hash_stays_as_saved_tables_have_it():
    phrases = KnownPhrases(1000)
    phrases.init_own_tensors()
    phrases.add([[7]])
    assert {int(row): int(phrases.bits[row]) for row in phrases.bits.nonzero()} == {721: 8, 761: 32}


def test_beam_search_prefers_a_known_wording_after_saving_and_greedy_search_is_untouched(tmp_path):
    model, processor = tiny_model(phrase_table_bytes=4096), tiny_processor()
    (known,) = processor.word_ids(["I am cutting bread"])
    model.known_phrases.add([known])
    model.generation_config.update(allow_custom_entries=True, unknown_phrase_penalty=50.0)
    model.save_pretrained(tmp_path)
    model = AutoModelForImageTextToText.from_pretrained(tmp_path)
    inputs = processor(images=random_photos(1), return_tensors="pt") | {"min_length": 6, "max_length": 6}

    def start(**options):
        return model.generate(**inputs, **options)[0, 1:5].tolist()

    wide = model.config.vocab_size
    assert start(num_beams=wide) == known != start(num_beams=wide, unknown_phrase_penalty=0)
    assert start() == start(unknown_phrase_penalty=0)
    assert CaptionEnsemble([model, model]).generate(**inputs, num_beams=wide)[0, 1:5].tolist() == known
