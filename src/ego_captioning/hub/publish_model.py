"""Publishes a model: to a folder that is ready for the Hub, or to the Hub itself."""

import shutil
from pathlib import Path

from huggingface_hub import ModelCard, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from ego_captioning.checkpoints.adapters import is_adapter
from ego_captioning.checkpoints.loading import base_location, load_captioner, locate
from ego_captioning.checkpoints.quiet import quiet_transformers
from ego_captioning.checkpoints.starter_table import PACKAGED, companion_files
from ego_captioning.files import writing
from ego_captioning.hub.card import model_card, starter_card
from ego_captioning.hub.card_file import CARD, read_card, rename_example
from ego_captioning.hub.card_record import RECORD, public_record, read_record, starter_name
from ego_captioning.hub.remote import Repository, check_ready, scratch_folder
from ego_captioning.models.remote_code import add_code
from ego_captioning.outputs import kinds
from ego_captioning.outputs.guard import Output


def publish_model(
    model: str | Path, repository: str, *, public: bool = False, card: str | Path | None = None
) -> str:
    """Send a starter, a folder or a Hub model to `repository`, with its code, and return the address.

    `card` is a Markdown file. By default it is the model's own README.md, or is made from its record.
    """
    check_ready(repository)
    source = _Model(model, card)
    remote = Repository.open(repository, "model", public=public)
    with scratch_folder() as folder:
        source.write(folder, remote.name)
        remote.upload(folder, replaces=["model-*-of-*.safetensors", "model.safetensors.index.json", RECORD])
    return remote.url


def model_to_folder(model: str | Path, folder: str | Path, *, card: str | Path | None = None) -> None:
    """Write what `publish_model` would send into a new or empty folder."""
    folder = Path(folder).expanduser()
    output = Output(folder, kinds.MODEL)
    source = _Model(model, card)
    with output.replacing() as partial:
        source.write(partial, folder.resolve().name)


class _Model:
    """Loaded and saved anew, which proves it whole and leaves behind whatever else its folder holds."""

    def __init__(self, name: str | Path, card: str | Path | None) -> None:
        self.card = read_card(Path(card), ModelCard) if card else None
        location = locate(name)
        self.model, self.processor = load_captioner(location)
        self.starter = starter_name(location)
        record = _file_of(location, RECORD)
        self.record = read_record(record.parent) if record else None
        self.base = starter_name(base_location(location))
        # The card that PEFT writes is an empty form with a local path, and the adapter is merged here.
        if not (self.card or self.starter or is_adapter(location)) and (own := _file_of(location, CARD)):
            self.card = read_card(own, ModelCard)

    def write(self, folder: Path, repository: str) -> None:
        with quiet_transformers(), writing(folder):
            for part in (self.model, self.processor):
                part.save_pretrained(folder)
                add_code(part, folder)
        # safetensors writes files that only their owner can read.
        for weights in folder.glob("*.safetensors"):
            shutil.copymode(folder / "config.json", weights)
        for file in companion_files(PACKAGED / self.starter) if self.starter else ():
            if file.suffix != ".json":  # such as a plot that its card shows
                shutil.copyfile(file, folder / file.name)
        if self.record:
            (folder / RECORD).write_text(public_record(self.record).model_dump_json(indent=2) + "\n", "utf-8")
        if card := self.card:
            rename_example(card, repository)
            card.data["library_name"] = card.data.get("library_name") or "transformers"
            card.data["pipeline_tag"] = card.data.get("pipeline_tag") or "image-to-text"
        elif self.starter:
            card = starter_card(self.starter, repository)
        else:
            card = model_card(self.model, self.record, repository, self.base)
        card.save(folder / CARD)


def _file_of(location: str, name: str) -> Path | None:
    if Path(location).is_dir():
        return Path(location, name) if Path(location, name).is_file() else None
    try:
        return Path(hf_hub_download(location, name))
    except EntryNotFoundError:
        return None
