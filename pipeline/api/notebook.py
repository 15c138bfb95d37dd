"""The short summary of a run that a notebook shows."""

from html import escape
from pathlib import Path

from pipeline.core.errors import counted
from pipeline.core.runner import Runner
from pipeline.export.pictures import embed
from pipeline.planning.headlines import headlines
from pipeline.store.record import RunRecord

FIGURE = "figures/erosion.png"
PICTURE_CHARACTERS = 200_000  # The picture is saved in the notebook, so it is kept small.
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
    paragraphs = [f"<p>{escape(line)}</p>" for line in headlines(run) if line]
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


def _picture(figure: Path) -> str:
    with Runner(1) as runner:
        source = embed({FIGURE: figure}, PICTURE_CHARACTERS, foremost=FIGURE, runner=runner)[FIGURE]
    return f'<img src="{source}" alt="The erosion map" style="width:30em; max-width:100%">'
