"""A progress bar for the main process, where standard error is a terminal."""

from typing import Any

from tqdm.auto import tqdm

from ego_captioning.inference.sharding import is_main_process


def progress_bar(items: Any = None, **options: Any) -> Any:
    return tqdm(items, disable=None if is_main_process() else True, **options)
