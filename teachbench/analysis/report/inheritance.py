"""The print figures of AGAIN's and IN's choices, as pictures for the report."""

import base64
import io
import warnings
from typing import Any

from matplotlib import rc_context, rcParamsDefault

from teachbench.analysis.figures import plot_inheritance, plot_priors
from teachbench.analysis.figures.canvas import FittedFigure
from teachbench.analysis.report.plain import Data, missing
from teachbench.analysis.results import Results
from teachbench.errors import InputError

_PLOTS: dict[str, Any] = {
    "Earlier students chosen": plot_priors,
    "The curriculum inherited": plot_inheritance,
}
# Text stays text, for the browser to draw. The salt makes the same results give the same file.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "teachbench"}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def _picture(plot: Any, results: Results) -> Data:
    figure, file = FittedFigure(), io.BytesIO()
    try:
        plot(results, figure.add_subplot())
    except InputError as error:
        return missing(error)
    figure.savefig(file, format="svg", metadata=_NO_METADATA)
    return {"source": f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"}


def inheritance_pictures(results: Results) -> list[Data]:
    defaults = {key: item for key, item in rcParamsDefault.items() if key != "backend"}
    with rc_context(defaults | _SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The browser has more fonts.
        return [{"title": title} | _picture(plot, results) for title, plot in _PLOTS.items()]
