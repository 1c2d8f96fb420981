"""Starting matplotlib. Import `figures` and `sections` only inside `drawing`."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

STYLE: dict[Any, Any] = {
    "svg.hashsalt": "bids_brainnet",
    "svg.fonttype": "none",  # text stays editable, and files small
    "text.parse_math": False,
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],  # the first is the widest, so no other overflows
    "figure.titlesize": 9,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "image.interpolation": "none",
}
_one_at_a_time = threading.Lock()  # matplotlib's settings are global, and a Dask worker may have several threads


@contextmanager
def drawing(output_dir: Path) -> Iterator[None]:
    """The same style whatever the user's matplotlibrc, and a font cache in the output where there is no home."""
    if not os.access(os.environ.get("MPLCONFIGDIR") or os.path.expanduser("~"), os.W_OK):  # noqa: PTH111, never raises
        os.environ["MPLCONFIGDIR"] = str(output_dir.absolute() / "logs" / ".matplotlib")
    import matplotlib

    with _one_at_a_time, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the reader's own fonts draw the text
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        yield
