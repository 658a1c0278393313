"""What the `evaluate` modules share.

They import this module and not its class, because `evaluate.load` takes the first metric class that it sees.
"""

from typing import Any

import datasets
import evaluate

from ego_captioning.metrics.scoring import checked_captions, score_captions

_INPUTS = """
Args:
    predictions: one caption an image.
    references: for each image, a list of captions or a single one.
    by_image: also return each image's score, under `<name>_by_image`.
Returns:
    The corpus scores, on pycocoevalcap's scale.
"""


class CaptionMetric(evaluate.Metric):
    metric: str
    summary: str
    source: str

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=self.summary,
            citation=self.source,
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": text, "references": datasets.List(text)}),
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Add a batch of predictions with their references."""
        # Left alone, `evaluate` would split a string among lists into its characters.
        predictions, references = checked_captions(predictions, references)
        super().add_batch(predictions=predictions, references=references, **kwargs)

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Add one prediction with its references."""
        # `evaluate.combine` passes them under their plural names.
        prediction, reference = kwargs.pop("predictions", prediction), kwargs.pop("references", reference)
        self.add_batch(predictions=[prediction], references=[reference], **kwargs)

    def _compute(self, predictions: Any, references: Any, by_image: bool = False) -> dict[str, Any]:
        scores = score_captions(predictions, references, [self.metric])
        each = {f"{name}_by_image": values.tolist() for name, values in scores.by_image.items()}
        return scores.corpus | each if by_image else scores.corpus
