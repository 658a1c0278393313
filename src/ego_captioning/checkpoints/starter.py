"""The small models that come with the package: their trained tensors, joined to a downloaded backbone."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file, save
from torch import Tensor
from transformers import AutoConfig

from ego_captioning.checkpoints.quiet import quiet_transformers
from ego_captioning.errors import InputError
from ego_captioning.files import atomic_folder, cache_folder
from ego_captioning.models.registration import MODEL_CLASSES, register

_DOWNLOAD_MEGABYTES = {"egoformer": 810, "puret": 90}
STARTERS = tuple(_DOWNLOAD_MEGABYTES)
# Fetched with the backbone, so that search and training work offline too.
_TEXT_TOWER_FILES = {
    "egoformer": (
        "config.json",
        "tokenizer_config.json",
        "special_tokens_map.json",
        "spiece.model",
        "tokenizer.json",
    )
}

PACKAGED = Path(__file__).parent / "starters"
_TRAINED_TENSORS = "trained.safetensors"


def starter(name: str = "egoformer") -> str:
    """The folder of the "egoformer" or "puret" starter, for `from_pretrained`.

    The first call downloads the frozen backbone and writes a complete checkpoint into the user's cache.
    Later calls need no network.
    """
    if name not in STARTERS:
        raise InputError(f"there is no starter {name!r}: choose {' or '.join(STARTERS)}")
    register()
    digest = hashlib.sha256()
    for file in [PACKAGED / name / _TRAINED_TENSORS, *sorted((PACKAGED / name).glob("*.json"))]:
        digest.update(file.read_bytes())
    folder = cache_folder() / "starters" / f"{name}-{digest.hexdigest()[:16]}"
    if not _is_complete(name, folder):
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not _is_complete(name, folder):
                    _assemble(name, folder)
        except OSError as error:
            raise InputError(
                f"cannot write the starter to {folder.parent} ({error}): "
                "set EGO_CAPTIONING_CACHE to another folder"
            ) from error
    return str(folder)


def _is_complete(name: str, folder: Path) -> bool:
    """Cache cleaners remove single files."""
    expected = ["model.safetensors", *(file.name for file in (PACKAGED / name).glob("*.json"))]
    return all((folder / file).is_file() for file in expected)


def _assemble(name: str, folder: Path) -> None:
    config = AutoConfig.from_pretrained(PACKAGED / name)
    files = ["model.safetensors", *_TEXT_TOWER_FILES.get(name, ())]
    if missing := [x for x in files if not isinstance(try_to_load_from_cache(config.backbone, x), str)]:
        size = _DOWNLOAD_MEGABYTES[name]
        print(f"First use: downloading the backbone {config.backbone} (about {size} MB).", file=sys.stderr)
        try:
            for needed in missing:
                hf_hub_download(config.backbone, needed)
        except Exception as error:  # the client passes on the errors of its HTTP library
            raise InputError(
                f"cannot download {config.backbone} ({size} MB), which the {name} starter needs once: "
                "check the connection to huggingface.co and the free disk space, then run this again"
            ) from error

    with quiet_transformers(), atomic_folder(folder) as partial:
        model = MODEL_CLASSES[config.model_type](config)
        model.load_pretrained_backbones()
        backbone = {key: value for key, value in model.state_dict().items() if key.startswith("backbone.")}
        trained = load_file(PACKAGED / name / _TRAINED_TENSORS)
        tied = {alias: trained[source] for alias, source in model.all_tied_weights_keys.items()}
        model.load_state_dict(backbone | trained | tied)
        model.save_pretrained(partial)
        for file in (PACKAGED / name).glob("*.json"):
            shutil.copyfile(file, partial / file.name)


def pack_starter(checkpoint: Path, destination: Path) -> None:
    """The reverse of `starter`: keep a checkpoint's settings, and its trained tensors in half precision."""
    tensors = load_file(checkpoint / "model.safetensors")
    with atomic_folder(destination) as folder:
        trained = {key: _narrowed(x) for key, x in tensors.items() if not key.startswith("backbone.")}
        (folder / _TRAINED_TENSORS).write_bytes(save(trained))  # `save_file` lets only its owner read
        for file in set(checkpoint.glob("*.json")) - {checkpoint / "training.json"}:  # it holds local paths
            indent = None if file.name == "tokenizer.json" else 2
            content = json.dumps(json.loads(file.read_text("utf-8")), indent=indent, ensure_ascii=False)
            (folder / file.name).write_text(content + "\n", "utf-8")


def _narrowed(tensor: Tensor) -> Tensor:
    if tensor.is_floating_point():
        return tensor.half()
    return tensor.short() if tensor.element_size() > 2 and tensor.short().eq(tensor).all() else tensor
