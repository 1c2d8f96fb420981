"""Importance and attention: as a circle of regions, by pair of networks, and the checks on them."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from .labels import mask_label, short
from .layout import WIDTH, canvas, legend, legend_height, name_rows, panels, place, spread_out
from .scores import intervals
from .style import GREY, GUIDE, INK, PALETTE, Networks

NAMED_REGIONS = 20
LABEL_DEGREES = 3.8  # the least angle between two names


def circle(networks: Networks, edges: pd.DataFrame, title: str, noise: bool) -> Figure:
    """`edges` have positive values, the largest first."""
    regions = len(networks.codes)
    bottom = legend_height(networks.legend)
    figure = canvas(bottom + 5.9, title, noise)
    axes = place(figure, (WIDTH - 5.6) / 2, bottom, 5.6, 5.6, bare=True)
    axes.set(xlim=(-1.9, 1.9), ylim=(-1.9, 1.9))
    gap = regions / 80  # between networks
    steps = np.argsort(networks.order) + gap * networks.codes + 0.5
    degrees = 360 * steps / (regions + gap * len(networks.colours))
    places = _on_circle(degrees)

    rows = networks.rows(edges)
    weights = (edges["value"] / edges["value"].max()).to_numpy()
    for (one, other), weight in zip(places[rows[::-1]], weights[::-1], strict=True):
        chord = Path([one, (one + other) / 5, other], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        axes.add_artist(PathPatch(chord, fill=False, color=INK, linewidth=0.3 + 2 * weight, alpha=0.12 + 0.7 * weight))
    sums = np.bincount(rows.ravel(), weights.repeat(2), regions)
    sizes = min(18, 2000 / regions) + 60 * sums / sums.max()
    x, y = places.T
    axes.scatter(x, y, sizes, networks.region_colours, edgecolors="white", linewidths=0.3, zorder=3)

    named = np.argsort(-sums, stable=True)[: min(NAMED_REGIONS, np.count_nonzero(sums))]
    named = named[np.argsort(degrees[named])]
    for region, angle in zip(named, spread_out(degrees[named], LABEL_DEGREES, 360), strict=True):
        _name_region(axes, short(networks.atlas.names[region]), places[region], angle)
    legend(figure, networks.legend)
    return figure


def _name_region(axes: Axes, name: str, dot: np.ndarray, degrees: np.ndarray) -> None:
    """Along a radius, never upside down, with a line to its dot."""
    direction = _on_circle(degrees)
    axes.plot(*np.transpose([dot, 1.085 * direction]), color=GREY, linewidth=0.4)
    x, y = 1.1 * direction
    align, rotation = ("right", 270 - degrees) if x < 0 else ("left", 90 - degrees)
    axes.text(x, y, name, ha=align, va="center", size=6, rotation=rotation, rotation_mode="anchor")


def _on_circle(degrees: np.ndarray) -> np.ndarray:
    """Clockwise from the top."""
    return np.stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))], axis=-1)


def by_network(networks: Networks, pairs: pd.DataFrame, masks: Mapping[str, str], title: str) -> Figure:
    """`masks` maps columns of sums to their titles. A cell is the mean over its connections."""
    side, below, above = 2.0, 1.0, 0.3  # of a matrix, and the room for names below and titles above
    rows = math.ceil(len(masks) / 2)
    figure = canvas(below + rows * (side + above) + 0.25, title)
    for index, (mask, name) in enumerate(masks.items()):
        row, column = divmod(index, 2)
        left, bottom = 1.2 + 3.0 * column, below + (rows - 1 - row) * (side + above)
        values = pair_matrix(networks, pairs, pairs[mask] / pairs["edges"].where(pairs["edges"] > 0))
        limit = np.nanmax(np.abs(values)) or 1
        scale = {"cmap": "Purples"} if mask == "attention" else {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
        axes = place(figure, left, bottom, side, side)
        bar = place(figure, left + side + 0.08, bottom + 0.2, 0.08, side - 0.4)
        image = axes.imshow(values, **scale)
        figure.colorbar(
            image, bar, ticks=MaxNLocator(5, steps=[1, 2, 5, 10]), format="%.3g", label="Mean per connection"
        )
        name_networks(axes, networks, left=column == 0, below=index + 2 >= len(masks))
        axes.set_title(name)
    return figure


def pair_matrix(networks: Networks, pairs: pd.DataFrame, values: pd.Series) -> np.ndarray:
    index = pd.Index(list(networks.colours))
    rows, columns = (index.get_indexer(pairs[end]) for end in ("network_a", "network_b"))
    matrix = np.full((len(index), len(index)), np.nan)
    matrix[rows, columns] = matrix[columns, rows] = values
    return matrix


def name_networks(axes: Axes, networks: Networks, left: bool = True, below: bool = True) -> None:
    names = [short(name, 20) for name in networks.colours]
    size = min(6.5, 100 / len(names))
    rows = names if left else []
    columns = names if below else []
    axes.set_yticks(range(len(rows)), rows, size=size)
    axes.set_xticks(range(len(columns)), columns, size=size, rotation=50, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.set_frame_on(False)


def checks(table: pd.DataFrame, metric: str, at_chance: Collection[str]) -> Figure:
    table = table.assign(name=table["mask"] + "_" + table["model"]).sort_values("mask", ascending=False, kind="stable")
    names = list(table["name"].unique())
    figure, (folds, untrained, deleted) = panels(1.1 + 0.27 * len(names), 3, sharey=True)
    for axes, check, title in (
        (folds, "fold_agreement", "Agreement between folds"),
        (untrained, "untrained_likeness", "Likeness to untrained"),
    ):
        values = table[table["check"] == check].groupby("name")["value"].mean().reindex(names)
        bars = axes.barh(range(len(names)), values, 0.55, color=PALETTE[0])
        axes.bar_label(bars, fmt="%.2f", padding=2, size=7)
        left = values.min() - 0.45 if values.min() < 0 else 0  # room for a negative bar's label
        axes.set(title=title, xlabel="Correlation of masks", xlim=(left, 1.2))
        axes.set_xticks([0, 0.5, 1])
    for check, colour, offset in (("deletion_top", INK, -0.14), ("deletion_random", GREY, 0.14)):
        intervals(deleted, table[table["check"] == check].set_index("name").reindex(names), colour, offset)
    deleted.axvline(0, **GUIDE)
    deleted.set(title="Cost of deletion", xlabel=f"{metric} lost")
    name_rows(folds, [mask_label(name, at_chance) for name in names])
    legend(figure, {"top connections deleted": INK, "random ones deleted": GREY})
    return figure
