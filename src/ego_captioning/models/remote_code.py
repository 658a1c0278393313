"""Sends this folder's code along with the weights, so that a repository works with `trust_remote_code`."""

import json
import os
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard
from transformers import PreTrainedModel, ProcessorMixin
from transformers.dynamic_module_utils import custom_object_save
from transformers.utils import PushToHubMixin

# Not "image-captioning": a task named here needs `trust_remote_code`, even where the package is installed.
_TASKS = ("image-to-text", "image-text-to-text")
_PLACEHOLDER_CARD = "This model card has been automatically generated."

NEEDS = """\
It needs `pip install "transformers>=5.24" torch "timm>=1.0.25" pillow`. `trust_remote_code=True` runs the
repository's Python files, which are under the Apache License 2.0: read them first, and pin a `revision`.
"""
LIMITS = """\
- A caption can be fluent and wrong. Do not rely on one for safety, for health or as evidence.
- The model knows the words, scenes and biases of its training data, and may guess a person's gender or age.
- It runs on your machine and sends no photo anywhere. Photos from a worn camera show bystanders, homes and
  screens, and their captions can be as revealing.
- The vocabulary and the weights can give away names and sentences from the training captions.
"""


def usage_example(repository: str) -> str:
    return f"""\
```python
from transformers import pipeline

repository = {json.dumps(repository, ensure_ascii=False)}
captioner = pipeline("image-to-text", model=repository, trust_remote_code=True)
print(captioner("photo.jpg")[0]["generated_text"])
```"""


def add_code(saved: PreTrainedModel | ProcessorMixin, folder: str | os.PathLike[str]) -> None:
    """Put the code of a model or a processor beside its saved files, and name it in them."""
    # Imported here, as it is slow. transformers still sees the line, and so takes the file along.
    from .pipeline_captioning import ImageCaptioningPipeline

    is_processor = isinstance(saved, ProcessorMixin)
    path = Path(folder, "processor_config.json" if is_processor else "config.json")
    settings = json.loads(path.read_text("utf-8"))
    if is_processor:
        settings["auto_map"] = {"AutoProcessor": _reference(type(saved))}
        images = {"AutoImageProcessor": _reference(type(saved.image_processor))}
        settings["image_processor"]["auto_map"] = images
    else:
        settings["auto_map"] = {
            "AutoConfig": _reference(type(saved.config)),
            "AutoModelForImageTextToText": _reference(type(saved)),
        }
        task = {"impl": _reference(ImageCaptioningPipeline), "pt": ["AutoModelForImageTextToText"]}
        settings["custom_pipelines"] = dict.fromkeys(_TASKS, task)
        for key in ("backbone", "context_backbone"):
            # The options describe such a backbone whole, and its folder's path is private.
            if settings.get(key) and is_local_path(settings[key]):
                settings[key] = "local"
    path.write_text(json.dumps(settings, indent=2, sort_keys=True) + "\n", "utf-8")
    custom_object_save(saved, folder)


def is_local_path(name: str) -> bool:
    """As opposed to a timm name, or a Hub name with its one slash."""
    slashes = name.count("/")
    return name[:1] in "/.~" or "\\" in name or slashes > 1 or (slashes == 1 and Path(name).exists())


def _reference(kind: type) -> str:
    return f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"


class PushesCode(PushToHubMixin):
    """A push carries the code along, and a new repository is private unless `private=False`."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = True, **options: Any) -> Any:
        return super().push_to_hub(repo_id, private=private is not False, **options)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **options: Any) -> Any:
        if options.get("push_to_hub"):
            options["private"] = options.get("private") is not False
        return super().save_pretrained(save_directory, *args, **options)

    def _upload_modified_files(self, working_dir: str, repo_id: str, *args: Any, **options: Any) -> Any:
        """transformers' step between saving and uploading in both methods above. No public hook is there."""
        add_code(self, working_dir)
        path = Path(working_dir, "README.md")
        if path.is_file() and _PLACEHOLDER_CARD in path.read_text("utf-8"):
            card = ModelCard.load(path)
            card.data.pipeline_tag = "image-to-text"
            card.text = (
                f"\n# {repo_id.rpartition('/')[2]}\n\nCaptions photos.\n\n"
                f"## Use\n\n{usage_example(repo_id)}\n\n{NEEDS}\n## Limits and privacy\n\n{LIMITS}"
            )
            card.save(path)
        return super()._upload_modified_files(working_dir, repo_id, *args, **options)
