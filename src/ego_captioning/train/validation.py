"""Scores the model on the validation photos, shared among the processes."""

from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, send_to_device

from ego_captioning.metrics.scoring import score_captions
from ego_captioning.models.context_tags import CONTEXT_CLASSES
from ego_captioning.train.batches import BatchMaker
from ego_captioning.train.examples import Photo
from ego_captioning.train.objectives import Losses, counts, encode


class _Result(NamedTuple):
    row: int
    caption: str
    tags: dict[str, int]


@torch.no_grad()
def validate(
    losses: Losses, photos: list[Photo], make_batch: BatchMaker, accelerator: Accelerator
) -> dict[str, Any]:
    model, recipe = losses.model, losses.recipe
    losses.eval()
    own_rows = range(accelerator.process_index, len(photos), accelerator.num_processes)
    totals, results = torch.zeros(2, 2, device=accelerator.device), []
    for start in range(0, len(own_rows), recipe.batch_size):
        rows = own_rows[start : start + recipe.batch_size]
        some = [photos[row] for row in rows]
        batch = make_batch(some, [list(range(len(photo.captions))) for photo in some])
        batch = send_to_device(batch, accelerator.device)
        captions = [""] * len(rows)
        with accelerator.autocast():
            encoded = encode(model, batch, with_true_tags=False)  # as when captioning
            totals += torch.stack([losses.of_encoded(encoded, batch, smoothing=0.0), counts(batch)])
            if recipe.objective.caption:
                captions = make_batch.processor.post_process_image_text_to_text(
                    model.generate(encoder_outputs=encoded)
                )
        for index, (row, caption) in enumerate(zip(rows, captions, strict=True)):
            tags = {
                head: int(logits[index].argmax()) for head, logits in (encoded.context_logits or {}).items()
            }
            results.append(_Result(row, caption, tags))

    results = sorted(gather_object(results), key=lambda result: result.row)
    sums, divisors = accelerator.reduce(totals, "sum")
    caption_loss, context_loss = (sums / divisors.clamp(min=1)).tolist()
    scores = {"photos": len(results), "loss": caption_loss + recipe.objective.context_weight * context_loss}
    if recipe.objective.caption:
        predictions, references = [result.caption for result in results], [photo.captions for photo in photos]
        scores |= score_captions(predictions, references, ("bleu", "cider")).corpus
    return scores | _tag_accuracies(results, photos)


def _tag_accuracies(results: list[_Result], photos: list[Photo]) -> dict[str, float]:
    accuracies = {}
    for index, head in enumerate(CONTEXT_CLASSES):
        rights = [
            photo.votes[index][result.tags[head]] == max(photo.votes[index])
            for result, photo in zip(results, photos, strict=True)
            if head in result.tags and any(photo.votes[index])
        ]
        if rights:
            accuracies[f"{head}_accuracy"] = sum(rights) / len(rights)
    return accuracies


def merit(scores: dict[str, Any]) -> tuple[float, float]:
    """Higher is better: CIDEr, or tag accuracy where there are no captions; then the lower loss."""
    accuracy = sum(value for name, value in scores.items() if name.endswith("_accuracy"))
    return scores.get("cider", accuracy), -scores["loss"]
