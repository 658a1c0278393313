import pytest
import torch
from tiny_models import TINY_BANK, tiny_model
from torch import nn

from ego_captioning.models.cue_words import CueWords
from ego_captioning.models.sentence_bank import ModalityGap, Neighbours


def test_a_rare_word_of_the_nearest_sentences_outranks_one_that_all_have():
    everywhere, rare, elsewhere = 1, 2, 3
    cues, embeddings = CueWords(100, count=1, width=4), nn.Embedding(5, 4)
    cues.words.fill_(-1)
    cues.words[:, 0], cues.words[:2, 1], cues.words[2:4, 1] = everywhere, rare, elsewhere
    neighbours = Neighbours(torch.tensor([[0, 1, 50]]), torch.tensor([[0.3, 0.2, 0.5]]), torch.zeros(1, 100))

    tokens, evidence = cues(neighbours, embeddings, embeddings.num_embeddings)
    expected = torch.tensor([[0, 1 / 1.01, 0.5 / 0.03, 0, 0]]).log1p()
    torch.testing.assert_close(evidence, expected)
    tokens.sum().backward()
    assert embeddings.weight.grad.any(1).nonzero().flatten().tolist() == [rare]


def test_a_sentence_that_is_left_out_gets_no_weight():
    bank = tiny_model(**TINY_BANK | {"bank_size": 20}).context_encoder.bank
    places = bank.codes[:2] * 100
    nearest = bank(places).rows[:, 0]
    rows, weights, _ = bank(places, torch.tensor([nearest[0], -1]))
    assert weights[0][rows[0] == nearest[0]].tolist() == [0]
    assert rows[1, 0] == nearest[1]
    assert weights.sum(1).tolist() == pytest.approx([1, 1])


def test_imagined_photos_lie_and_scatter_as_the_real_ones_do():
    torch.manual_seed(0)
    codes, transfer, scatter = torch.randn(4000, 3), torch.randn(3, 3), torch.tensor([0.1, 0.3, 0.5])
    gap = ModalityGap(3)
    gap.fit(codes, codes @ transfer + 2 + scatter * torch.randn(4000, 3))
    torch.testing.assert_close(gap(codes, noise=0), codes @ transfer + 2, atol=0.1, rtol=0)
    torch.testing.assert_close((gap(codes) - gap(codes, noise=0)).std(0), scatter, atol=0.03, rtol=0)


def test_one_photo_is_enough_to_measure_a_gap():
    gap = ModalityGap(3)
    gap.fit(torch.ones(1, 3), torch.tensor([[1.0, 2.0, 3.0]]))
    assert gap(torch.zeros(1, 3)).tolist() == [[1, 2, 3]]
