"""Reading finished tables, and wording their numbers."""

from pathlib import Path

import pandas as pd

from ...bids.files import MISSING, read_table

# These hold users' labels, which may look like numbers.
LABELS = (
    *("participant_id", "session_id", "class", "observed", "predicted", "site", "group", "against", "fold"),
    *("Node", "source", "target", "network", "network_a", "network_b", "source_network", "target_network"),
)


def read_if_present(path: Path) -> pd.DataFrame:
    if not path.is_file():
        return pd.DataFrame()
    # In this one table, `observed` is connectivity.
    labels = set(LABELS) - {"observed"} if path.name == "networks_by_age.tsv" else LABELS
    return read_table(path, labels)


def with_interval(table: pd.DataFrame, column: str = "value", sign: str = "") -> list[str]:
    return [
        MISSING if pd.isna(value) else f"{value:{sign}.2f} ({low:{sign}.2f}\xa0to\xa0{high:{sign}.2f})"
        for value, low, high in table[[column, "ci_low", "ci_high"]].to_numpy()
    ]


def titled(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    """Those of these columns that the table has, under their titles."""
    return table.filter(list(columns)).rename(columns=columns)
