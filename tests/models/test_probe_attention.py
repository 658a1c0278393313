import copy

import torch
from seeded_weights import seed_weights, seeded
from tiny_models import TINY_VIT
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoConfig, SiglipVisionModel

from ego_captioning.models.backbone import Backbone

OPTIONS = TINY_VIT | {"model_type": "siglip_vision_model"}


def stock_and_ours():
    stock = seed_weights(SiglipVisionModel(AutoConfig.for_model(**OPTIONS)))
    return stock, Backbone("tiny/siglip", OPTIONS, copy.deepcopy(stock)).model


def test_the_embedding_and_its_gradients_are_transformers_own_for_less_work():
    results, work = [], []
    for model in stock_and_ours():
        with FlopCounterMode(display=False) as counter:
            pooled = model(seeded("pixels", 3, 3, 32, 32)).pooler_output
        pooled.square().sum().backward()
        results.append({"pooled": pooled} | {name: x.grad for name, x in model.named_parameters()})
        work.append(counter.get_total_flops())
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    assert work[1] < work[0]


def test_several_queries_or_a_mask_are_left_to_pytorch():
    stock, ours = (model.head.attention for model in stock_and_ours())
    tokens, mask = seeded("tokens", 2, 5, stock.embed_dim), torch.eye(2, 5, dtype=torch.bool)
    for queries, options in ((tokens[:, :2], {}), (tokens[:, :1], {"key_padding_mask": mask})):
        torch.testing.assert_close(*(x(queries, tokens, tokens, **options) for x in (stock, ours)))
