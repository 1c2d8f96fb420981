"""NeuroTree's figures for a cohort: 3 (hops), 4 (levels), 5 (brain age), 7 (α) and 10 (age bands)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ...evaluation.brainage import BANDS
from .cohort import strips
from .labels import short
from .layout import dodge, legend, name_rows, panels
from .masks import name_networks, pair_matrix
from .scores import against_truth
from .style import ALERT, FAINT_INK, GUIDE, INK, Networks

KINDS = {"observed": "Observed", "rebuilt": "Rebuilt by NeuroTree"}


def mark_as_noise(figure: Figure) -> None:
    warning = "neurotree did not beat chance: read what it learned as noise."
    figure.suptitle(warning, x=0.005, ha="left", color=ALERT, size=8)


def _bands(table: pd.DataFrame) -> list[str]:
    return [band for band in BANDS if band in set(table["band"])]


def spectral_decay(table: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    groups = table.groupby("lambda")
    figure, grid = panels(2.3, len(groups), sharey=True)
    for axes, (balance, rows) in zip(grid, groups, strict=True):
        for level, own in rows.groupby("class"):
            axes.plot(own["k"], own["norm"].where(own["norm"] > 0), "o-", color=colours[level], markersize=2.5)
        axes.set(title=f"λ = {balance:g}", xlabel="Hops (k)", yscale="log", xticks=rows["k"].unique())
        axes.yaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    grid[0].set_ylabel("Spectral norm of Φₖ")
    legend(figure, colours)
    return figure


def trunk_levels(table: pd.DataFrame, networks: Networks, classes: list[str]) -> Figure:
    figure, grid = panels(0.9 + 0.17 * len(networks.colours), len(classes), 4, sharey=True)
    most = table["connections"].max()
    levels = sorted(table["level"].unique())
    for axes, group in zip(grid, classes, strict=True):
        counts = table[table["class"] == group].pivot_table("connections", "network", "level")
        values = counts.reindex(index=list(networks.colours), columns=levels).fillna(0).to_numpy(int)
        image = axes.imshow(values, "Blues", vmin=0, vmax=most, aspect="auto")
        for (row, column), count in np.ndenumerate(values):
            colour = "white" if count > 0.6 * most else INK
            axes.text(column, row, str(count), ha="center", va="center", size=7, color=colour)
        name_rows(axes, [short(name) for name in networks.colours])
        axes.set_xticks(range(len(levels)), levels)
        axes.set(title=short(group, 20), xlabel="Trunk level", frame_on=False)
    figure.colorbar(image, ax=grid, label="Ends of connections")
    return figure


def brain_age(gaps: pd.DataFrame, colours: Mapping[str, str], title: str) -> Figure:
    figure, (scatter, spread) = panels(max(3.0, 0.35 * len(colours)), 2)
    against_truth(scatter, gaps["age"], gaps["predicted_age"], gaps["group"].map(colours))
    for group, rows in gaps.groupby("group"):
        if rows["age"].nunique() > 2:
            ends = [rows["age"].min(), rows["age"].max()]
            fit = np.polyfit(rows["age"], rows["predicted_age"], 1)
            scatter.plot(ends, np.polyval(fit, ends), color=colours[group])
    scatter.set(title=title, xlabel="Recorded age (years)", ylabel="Brain age (years)")
    strips(spread, gaps["corrected_gap"], gaps["group"], colours)
    spread.axvline(0, **GUIDE)
    spread.set_xlabel("Corrected gap (years)")
    legend(figure, colours)
    return figure


def path_weights(table: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    figure, (total, terms) = panels(2.5, 2)
    for level, rows in table.groupby("class"):
        total.plot(rows["alpha"], rows["path_weight"], "o-", color=colours[level], markersize=2.5)
        terms.plot(rows["alpha"], rows["node_term"], color=colours[level])
        terms.plot(rows["alpha"], rows["connection_term"], "--", color=colours[level])
        terms.axvline(rows["balanced_alpha"].iloc[0], color=colours[level], linestyle=":", linewidth=0.9)
    total.set(xlabel="α", ylabel="Weight of the level-1 trunk")
    terms.set(xlabel="α", ylabel="Contribution to the weight")
    styles = {"region scores": "-", "connections": "--", "balanced α": ":"}
    legend(figure, colours, {name: {"color": INK, "linestyle": style} for name, style in styles.items()})
    return figure


def connectivity_by_age(table: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    bands = _bands(table)
    figure, grid = panels(2.3, len(KINDS))
    for axes, (kind, title) in zip(grid, KINDS.items(), strict=True):
        for index, (level, colour) in enumerate(colours.items()):
            rows = table[(table["class"] == level) & (table["connectivity"] == kind)].set_index("band").reindex(bands)
            places = np.arange(len(bands)) + dodge(index, len(colours), 0.25)
            axes.errorbar(places, rows["mean"], rows["standard_error"].fillna(0), fmt="o-", color=colour, markersize=3)
        axes.set_xticks(range(len(bands)), bands)
        axes.set(title=title, xlabel="Age (years)", ylabel="Mean connectivity", xlim=(-0.5, len(bands) - 0.5))
    legend(figure, colours)
    return figure


def networks_by_age(table: pd.DataFrame, kind: str, networks: Networks, classes: list[str]) -> Figure:
    bands = _bands(table)
    limit = table[kind].abs().max() or 1
    row_height = min(2.0, 5.6 / len(bands)) + 0.15 + 0.7 / len(classes)
    figure, grid = panels(row_height, len(classes) * len(bands), len(bands))
    for index, axes in enumerate(grid):
        row, column = divmod(index, len(bands))
        rows = table[(table["class"] == classes[row]) & (table["band"] == bands[column])]
        image = axes.imshow(pair_matrix(networks, rows, rows[kind]), "RdBu_r", vmin=-limit, vmax=limit)
        name_networks(axes, networks, left=column == 0, below=row == len(classes) - 1)
        scans = rows["scans"].max() if len(rows) else 0
        axes.set_title(f"{short(classes[row], 18)}\n{bands[column]} (n = {scans})", size=7.5)
        if not scans:
            axes.text(0.5, 0.5, "no scans", ha="center", transform=axes.transAxes, color=FAINT_INK)
    figure.colorbar(image, ax=grid, shrink=0.6, label=f"{KINDS[kind]}: mean connectivity")
    return figure
