"""A cheaper way to the result of SigLIP's pooling head, where one probe reads all of a photo's tokens."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class ProbeAttention(nn.MultiheadAttention):
    """Projects the probe and what it read, and not every token. It then returns no attention weights."""

    def forward(self, query: Tensor, key: Tensor, value: Tensor, *rest: Any, **options: Any) -> Any:
        if rest or options or query.shape[1] != 1 or self.dropout:
            return super().forward(query, key, value, *rest, **options)
        to_queries, to_keys, to_values = self.in_proj_weight.chunk(3)
        query_bias, _, value_bias = self.in_proj_bias.chunk(3)  # the softmax cancels the keys' bias
        by_head = (self.num_heads, self.head_dim)
        queries = F.linear(query[:, 0], to_queries, query_bias).unflatten(1, by_head) * self.head_dim**-0.5
        probes = (queries.transpose(0, 1) @ to_keys.unflatten(0, by_head)).transpose(0, 1)
        read = torch.softmax(probes @ key.mT, -1) @ value  # (photos, heads, width)
        values = (read.transpose(0, 1) @ to_values.unflatten(0, by_head).mT).transpose(0, 1)
        return self.out_proj(values.flatten(1) + value_bias)[:, None], None


def speed_up_pooling(model: nn.Module) -> None:
    """In place. The weights and their names stay."""
    for module in model.modules():
        if type(module).__name__ == "SiglipMultiheadAttentionPoolingHead":
            module.attention.__class__ = ProbeAttention
