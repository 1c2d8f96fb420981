"""How well the models predict the target."""

import pandas as pd

from ..figures import scores
from ..figures.style import model_colours
from ..page import Page
from .results import Results
from .tables import titled, with_interval

GLOSSARY = (
    "linear is ridge regression on the connectome; covariates reads no brain data; an ensemble combines the models "
    "that do. A model is at chance where its 95% interval is not wholly above chance."
)


def add_scores(page: Page, results: Results) -> None:
    target, at_chance = results.manifest.target, results.manifest.training.at_chance
    metrics = results.of_target("metrics", target.name)
    page.section("Scores")
    page.text(f"Every score is of people whom the model had not seen. {GLOSSARY}")
    if target.continuous:
        page.text("The model named mean guesses the training mean.")
    page.figure(
        scores.metrics(metrics, target, at_chance),
        results.figure_path("scores"),
        "Scores with 95% intervals from resampling people. The dashed line is chance.",
    )
    page.table(scores_by_model(metrics), "Every score, with its 95% interval", folded=True)
    _add_differences(page, results)
    _add_sites(page, results)
    _add_permutations(page, results.tables["permutations"])
    _add_predictions(page, results)
    _add_learning_curves(page, results)


def _add_differences(page: Page, results: Results) -> None:
    versus = results.of_target("comparisons", results.manifest.target.name)
    versus = versus[versus["against"] != "chance"].dropna(subset="difference")
    if len(versus):
        page.figure(
            scores.differences(versus.sort_values("against", kind="stable")),
            results.figure_path("comparisons"),
            "Paired differences with 95% intervals, black where they exclude zero. A model adds to the covariates if "
            "the two together beat the covariates alone, which never count as worse than chance.",
        )


def _add_sites(page: Page, results: Results) -> None:
    sites, manifest = results.tables["sites"], results.manifest
    if len(sites) and sites["value"].notna().any():
        models = [manifest.recipe.headline, "linear", "covariates"]
        page.figure(
            scores.sites(sites.dropna(subset="value"), models, manifest.training.at_chance),
            results.figure_path("scores_by_site"),
            "Scores among people of the same site, with 95% intervals. Telling sites apart earns nothing here.",
        )


def _add_permutations(page: Page, shuffled: pd.DataFrame) -> None:
    if len(shuffled):
        columns = {"model": "Model", "value": "Score", "null_mean": "Mean when shuffled", "permutations": "Refits"}
        listed = titled(shuffled, columns).assign(p=shuffled["p_value"].map("{:.3g}".format))
        page.table(listed, "Against refits on labels shuffled within site")


def _add_learning_curves(page: Page, results: Results) -> None:
    curves = results.tables["learning_curves"]
    if len(curves):
        page.figure(
            scores.learning_curves(curves, results.at_chance_by_target),
            results.figure_path("learning_curves"),
            "Learning curves, a line for each fold. Held-out people here are from inside the training fold.",
        )


def _add_predictions(page: Page, results: Results) -> None:
    table, manifest = results.tables["predictions"], results.manifest
    if manifest.target.continuous:
        figure = scores.regression(table, manifest.target.name, manifest.training.at_chance)
        caption = "Predicted against observed values. A dot is a scan in one repeat; the dashed line is equality."
    else:
        figure = scores.classification(table, manifest.target, manifest.recipe.headline, manifest.training.at_chance)
        caption = (
            "ROC, calibration and confusion. ROC curves are means over folds. Calibration is in bins of equal size, "
            "and perfect on the dashed line. Confusion counts scans in a repeat, shaded by their share of the row."
        )
    page.figure(figure, results.figure_path("predictions"), caption)


def scores_by_model(metrics: pd.DataFrame) -> pd.DataFrame:
    table = metrics.assign(text=with_interval(metrics)).pivot(index="metric", columns="model", values="text")
    table = table.loc[
        [metric for metric in scores.METRICS if metric in table.index], list(model_colours(table.columns))
    ]
    return table.rename(index=scores.METRICS).reset_index(names="Score")
