"""Trees and masks, shown in the same way for a scan and for a class."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...explain.summaries import LEADS
from ..figures import anatomy, masks, trees
from ..figures.labels import mask_label
from ..figures.style import Networks
from ..page import Page
from .tables import read_if_present, titled

LISTED_EDGES = 15


@dataclass(frozen=True, eq=False)
class Explained:
    """A scan or a class."""

    subject: str
    table_path: Callable[[str], Path]  # from a file's ending
    figure_path: Callable[[str], Path]  # from a figure's name
    networks: Networks
    at_chance: Collection[str] = ()

    @property
    def has_tree(self) -> bool:
        return self.table_path("tree.tsv").is_file()

    def table(self, name: str) -> pd.DataFrame:
        return read_if_present(self.table_path(f"{name}.tsv"))


def add_tree(page: Page, one: Explained, strengths: str = "NeuroTree's learned strengths") -> None:
    table = one.table("tree")
    if table.empty:
        return
    networks, noise = one.networks, "neurotree" in one.at_chance
    scores = one.table("nodes").set_index("Node")["score"].reindex(networks.atlas.names)
    page.figure(
        trees.tree(networks, table, scores.to_numpy(), f"Brain tree: {one.subject}", noise),
        one.figure_path("tree"),
        f"The spanning tree of {strengths}. The level-1 trunk runs down the left, and the trunks of later levels "
        "branch from it. A larger dot is a region that scores higher. The trunk and the leaves are named.",
    )
    if networks.atlas.coordinates is not None:
        page.figure(
            trees.trunks_on_glass(networks, table, f"Trunks by level: {one.subject}", noise),
            one.figure_path("trunks"),
            "The same trunks on a glass brain, from the side and from above (NeuroTree's Figure 4).",
        )
    trunks = table.dropna(subset="level").astype({"level": int})
    trunks = trunks.sort_values(["level", "weight"], ascending=[True, False])
    columns = {"level": "Level", "source": "Region", "target": "Joined to", "weight": "Strength"}
    page.table(titled(trunks, columns | {"recurrence": "Share of folds"}), "The connections of the trunks", folded=True)


def add_importance(page: Page, one: Explained, meaning: Mapping[str, str]) -> None:
    """Led by a model that beat chance, where one did. `meaning` says what each model's importance is evidence for."""
    edges = one.table("edges")
    if edges.empty:
        return
    by_mask = dict(list(edges[edges["value"] > 0].groupby("mask")))
    models = [mask.removeprefix("importance_") for mask in by_mask if mask != "attention"]
    if not models:
        page.text("No connection has positive importance.")
        return
    models.sort(key=lambda name: (name in one.at_chance, LEADS.index(name) if name in LEADS else len(LEADS)))
    ordered = [f"importance_{name}" for name in models]
    if "attention" in by_mask:
        ordered.append("attention")
    labels = {mask: mask_label(mask, one.at_chance) for mask in ordered}
    lead, networks = models[0], one.networks
    top = by_mask[f"importance_{lead}"]
    page.figure(
        masks.circle(networks, top, f"Importance in {lead}: {one.subject}", lead in one.at_chance),
        one.figure_path("importance"),
        f"The {len(top)} connections that give {lead} most evidence for {meaning[lead]}. A darker, thicker line is "
        "more evidence, and a larger dot a region with more of it; the leading regions are named.",
    )
    listed = top.head(LISTED_EDGES).assign(value=lambda table: table["value"].map("{:.3g}".format))
    columns = {"rank": "Rank", "source": "Region", "target": "Joined to", "value": "Importance"}
    page.table(titled(listed, columns), f"The most important connections in {lead}", folded=True)
    if networks.atlas.coordinates is not None:
        page.brain(
            anatomy.scene(networks, {label: by_mask[mask] for mask, label in labels.items()}),
            "Each mask's top connections in the brain. Drag or use the arrow keys to rotate; point at a region for "
            "its name.",
        )
    if networks.known:
        _add_by_network(page, one, labels)


def _add_by_network(page: Page, one: Explained, labels: dict[str, str]) -> None:
    caption = (
        "Each mask by pair of networks. Red is evidence for, and blue against; a small network's cells are noisier."
    )
    if "attention" in labels:
        caption += " Attention mirrors the connection strengths that xGW-GAT is given, whatever it has learned."
    pairs = one.table("networks")
    figure = masks.by_network(one.networks, pairs[pairs["scheme"] == "yeo7"], labels, f"By network: {one.subject}")
    page.figure(figure, one.figure_path("networks"), caption)
