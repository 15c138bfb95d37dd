"""The short summary of a run that a notebook shows."""

import base64
import io
from html import escape
from pathlib import Path

from PIL import Image

from pipeline.core.errors import counted
from pipeline.planning.scenario_sentences import ASSOCIATIONS, what_if
from pipeline.planning.sentences import how_much, rounded, where_first
from pipeline.store.record import RunRecord

FIGURE = "figures/erosion.png"
PIXELS = (840, 960)  # at most. The picture is saved in the notebook, so it is kept small.
# The classes keep MathJax from taking the text between two dollar signs for a formula.
PAGE = """\
<div class="tex2jax_ignore mathjax_ignore" style="display:flex; flex-wrap:wrap; gap:1em 2em;
 align-items:flex-start; max-width:62em">
<div style="flex:1 1 20em; min-width:0; overflow-wrap:anywhere">
<h3 style="margin-top:0">{title}</h3>
{paragraphs}
</div>
{picture}
</div>"""


def summary_html(run: RunRecord, warnings: list[str], report: Path, figure: Path | None) -> str:
    """Return the headline sentences beside the map."""
    paragraphs = [f"<p><b>{escape(' '.join(how_much(run)))}</b></p>"]
    texts = [*run.map.cautions, _trust(run), " ".join(where_first(run))]
    if run.map.what_if:
        texts += [*what_if(run), ASSOCIATIONS]
    paragraphs += [f"<p>{escape(text)}</p>" for text in texts if text]
    if warnings:
        notes = "".join(f"<li>{escape(warning)}</li>" for warning in warnings)
        heading = counted(len(warnings), "note")
        paragraphs.append(f"<details><summary>{heading}</summary><ul>{notes}</ul></details>")
    paragraphs.append(f"<p>The whole report is <code>{escape(str(report))}</code>.</p>")
    return PAGE.format(
        title=escape(run.title),
        paragraphs="\n".join(paragraphs),
        picture=_picture(figure) if figure else "",
    )


def _trust(run: RunRecord) -> str:
    error = f"{rounded(run.map.skill.repeated.rmse, 2)} {run.unit}"
    where = "At a place with no pins" if run.findings else "Where its model was trained"
    return (
        f"{where}, the map is typically off by {error}. "
        f"{run.map.share_applicable:.0%} of the map is like the pin sites."
    )


def _picture(figure: Path) -> str:
    try:
        with Image.open(figure) as image:
            small = image.convert("RGB")
    except OSError:
        return ""  # The sentences are worth showing without it.
    small.thumbnail(PIXELS)
    content = io.BytesIO()
    small.save(content, "JPEG", quality=80, subsampling=0)
    source = "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
    return f'<img src="{source}" alt="The erosion map" style="width:30em; max-width:100%">'
