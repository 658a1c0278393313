"""Fits a verifier to judged captions."""

from collections import Counter

import torch
from torch import Tensor

from ego_captioning.models.caption_evidence import Evidence
from ego_captioning.models.verifier import Verifier

EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 6, 256, 6e-3, 0.3
# Hiding words makes the verifier read the evidence, which is all that it has for other topics.
HIDDEN_WORDS = 0.6


def fit(verifier: Verifier, evidence: Evidence, targets: Tensor) -> None:
    """`targets` are the shares of the verdicts: (captions, 4)."""
    real = evidence.words >= 0
    commonest = Counter(evidence.words[real].tolist()).most_common(len(verifier.judged_words))
    verifier.judged_words.fill_(-2)[: len(commonest)] = torch.tensor([word for word, _ in commonest])
    for scaling, features in (
        (verifier.word_scaling, evidence.word_features[real]),
        (verifier.caption_scaling, evidence.caption_features),
    ):
        scaling.copy_(torch.stack([features.mean(0), features.std(0).clamp(min=1e-3)]))
    slots, real, words, captions = verifier.inputs(evidence)

    for seed, member in enumerate(verifier.members):
        torch.manual_seed(seed)
        for layer in member.children():
            if isinstance(layer, torch.nn.Linear):
                layer.reset_parameters()
        torch.nn.init.normal_(member.word_embeddings.weight, std=0.1)
        batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(targets)).split(BATCH)]
        optimizer = torch.optim.AdamW(member.parameters(), weight_decay=WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, len(batches))
        member.train()
        for rows in batches:
            shown = slots[rows] * (torch.rand(slots[rows].shape) >= HIDDEN_WORDS)
            chances = member(shown, real[rows], words[rows], captions[rows])
            optimizer.zero_grad()
            (-targets[rows] * chances.clamp(min=1e-6).log()).sum(1).mean().backward()
            optimizer.step()
            schedule.step()
    verifier.eval()
