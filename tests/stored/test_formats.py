"""A model of each format version, trained on simulated series, still predicts what it did when it was saved."""

import json
from pathlib import Path

import pandas as pd
import pytest

from bids_brainnet import load_model
from bids_brainnet.bids.model_store import FORMAT_VERSION

STORED = Path(__file__).parent


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_model_predicts_as_it_did(version):
    folder = STORED / f"format-{version}"
    expected = json.loads((folder / "expected.json").read_text())
    found = load_model(folder / "model", "cpu").predict(pd.read_table(STORED / "series.tsv"), age=30)
    for table, column in ((found.predictions, "probability_patient"), (found.brain_age, "corrected_gap")):
        assert table.set_index("model")[column].to_dict() == pytest.approx(expected[column], abs=1e-3)
