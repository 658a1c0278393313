"""Runs a recurrent decoder word by word, with its state in transformers' cache."""

from collections.abc import Callable

import torch
from torch import Tensor

from .layers import DecodingStep, Trace

# Vectors of one shape, (captions, width). The first is the decoder's output.
State = tuple[Tensor, ...]


def unroll(
    advance: Callable[[Tensor, State, Trace], State], words: Tensor, first: State, step: DecodingStep
) -> Tensor:
    """The output after each of `words`: (captions, words, width). Padding leaves the state as it was."""
    state, width = torch.cat(first, dim=-1), int(first[0].shape[-1])  # ONNX needs a fixed size to split by
    # The cache holds the states as one layer's keys, so that beam search reorders them.
    if step.cache is not None and (last := int(step.columns[0]) - 1) >= 0:
        state = step.cache.layers[step.first_slot].keys[:, 0, last]

    states, trace = [], Trace(step.trace.wants_attentions)
    for index, word in enumerate(words.unbind(1)):
        new = torch.cat(advance(word, state.split(width, dim=-1), trace), dim=-1)
        if step.word_mask is not None:
            new = torch.where(step.word_mask[:, step.columns[index : index + 1]], new, state)
        states.append(state := new)

    history = torch.stack(states, dim=1)
    if step.cache is not None:
        step.cache.update(history[:, None], history[:, None], step.first_slot)
    if weights := trace.get("cross_attentions"):
        step.trace.records["cross_attentions"].append(torch.cat(weights, dim=2))
    outputs = history[..., :width]
    step.trace.add_hidden_state(outputs)
    return outputs
