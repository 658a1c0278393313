"""The demo page: drop a photo, and see its caption, its context and where the model looked."""

from pathlib import Path
from typing import Any

import gradio as gr

from ego_captioning.errors import InputError
from ego_captioning.inference.captioner import Captioner
from ego_captioning.inference.explain import explain
from ego_captioning.models.photo_reader import PhotoError, read_photo

_PREVIEW_PIXELS = 900
_KEPT_SECONDS = 540  # and a sweep each minute, so ten minutes at most
_HEADS = {"where": "Where", "when": "When", "whom": "With whom"}
_CLASS_NAMES = {"na": "n/a"}
_INTRODUCTION = """\
# ego-captioning
Drop a photo to see its caption, and where the model looked for each word.

A caption can be fluent and wrong. The server deletes its copy of the photo within ten minutes.
"""
_STYLE = """
.gradio-container { width: 100%; max-width: 1180px !important; margin: auto; }
#caption textarea { font-size: 1.4rem; }
#maps .caption-label { font-size: 1rem; opacity: 1; }
#maps .grid-wrap { max-height: none; min-height: 0; padding-top: 2.2rem; }
#maps .grid-container { grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); }
"""


def build_page(captioner: Captioner) -> gr.Blocks:
    """The page, to be started with `page.launch(**launch_options())`."""
    with gr.Blocks(title="ego-captioning", analytics_enabled=False, delete_cache=(60, _KEPT_SECONDS)) as page:
        gr.Markdown(_INTRODUCTION)
        with gr.Row():
            with gr.Column():
                # Not gr.Image: browsers cannot show HEIC or TIFF, and it would read photos its own way.
                upload = gr.File(label="Photo", height=170)
                photo = gr.Image(show_label=False, interactive=False, buttons=[], height=340, elem_id="photo")
            with gr.Column():
                caption = gr.Textbox(label="Caption", lines=2, interactive=False, elem_id="caption")
                note = gr.Textbox(show_label=False, container=False, interactive=False, elem_id="note")
                with gr.Row():
                    tags = {
                        head: gr.Label(label=label, visible=False, min_width=150, elem_id=head)
                        for head, label in _HEADS.items()
                    }
        maps = gr.Gallery(
            label="Where the model looked",
            interactive=False,
            buttons=[],
            object_fit="contain",
            elem_id="maps",
        )

        def describe(path: str) -> dict[Any, Any]:
            # The drop zone is emptied for the next photo, and nothing of the last one stays.
            shown: dict[Any, Any] = dict.fromkeys([upload, photo, caption, note, maps])
            shown |= {label: gr.Label(None, visible=False) for label in tags.values()}
            try:
                try:
                    explanation = explain(path, captioner)
                    result, preview = explanation.caption, explanation.photo.copy()
                    shown[maps] = [(explanation.overlay(i), word) for i, word in enumerate(explanation.words)]
                except InputError:  # a model without heat maps
                    preview = read_photo(path)
                    (result,) = captioner.caption_images([preview])
            except PhotoError as error:
                return shown | {note: str(error).replace(path, Path(path).name)}
            preview.thumbnail((_PREVIEW_PIXELS, _PREVIEW_PIXELS))
            for head, shares in result.context_probabilities.items():
                named = {_CLASS_NAMES.get(name, name): share for name, share in shares.items()}
                shown[tags[head]] = gr.Label(named, visible=True)
            return shown | {photo: preview, caption: result.text, note: f"Confidence {result.confidence:.2f}"}

        outputs = [upload, photo, caption, note, maps, *tags.values()]
        upload.upload(describe, upload, outputs, api_name="caption", show_progress_on=caption)
    return page


def launch_options() -> dict[str, Any]:
    """With these the page asks no other host for anything, whatever Gradio's environment variables say."""
    return {
        "share": False,
        "theme": gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        "css": _STYLE,
        "footer_links": [],
        "run_history": False,
        "enable_monitoring": False,
        "mcp_server": False,
        "ssr_mode": False,
        "max_file_size": "100mb",
    }
