"""The report's timeline, inside a notebook."""

import html
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Timeline:
    """A page that needs no network. A notebook shows it in a frame that is `height` pixels high."""

    html: str
    height: int

    def __repr__(self) -> str:
        return "<opledger.Timeline: a notebook shows it; elsewhere, open the file of run.export('timeline', path)>"

    def _repr_html_(self) -> str:
        # Without allow-same-origin, the page's scripts cannot reach the notebook or its kernel.
        return (
            f'<iframe title="opledger timeline" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}"'
            f' style="width:100%;height:{self.height:d}px;border:0"></iframe>'
        )
