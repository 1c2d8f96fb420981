"""What is timed: each feature through each interface that has it, and the baseline to compare it with."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .inputs import Inputs
from .timing import Command

LEAN = "--no-brain-age --no-report"
BOTH_ATLASES = "participant --atlas AAL Schaefer200 --no-report"
EACH_SERIES = "for path in study.rglob('*series.tsv'): "
SMALL, LARGE = 60, 500  # simulated people


class Feature(NamedTuple):
    options: str | None  # of the command, also in the container
    code: str | None = None  # for the Python API, where `study` is the input's folder


class Baseline(NamedTuple):
    name: str
    command: Command


class Case(NamedTuple):
    name: str
    command: Command
    baseline: Baseline


def validating(arguments: str) -> str:
    return f"b.cross_validate(b.load_cohort(study), {arguments})"


def alone(model: str) -> Feature:
    return Feature(f"group --models {model} {LEAN}", validating(f"models={model!r}, no_brain_age=True"))


OF_IMAGES = {
    "AAL and Schaefer200": Feature(BOTH_ATLASES),
    "AAL": Feature(
        "participant --atlas AAL --no-report", "for run in study.rglob('*_bold.nii.gz'): b.extract(run, 'AAL')"
    ),
    "default, with reports": Feature("participant"),
}
OF_SERIES = {
    "import": Feature("participant --no-report", "b.load_cohort(study)"),
    "trees": Feature(None, EACH_SERIES + "b.brain_tree(pandas.read_table(path).corr())"),
    **{model: alone(model) for model in ("linear", "neurotree", "xgwgat")},
    "masks": Feature(
        None,
        "c = b.load_cohort(study); X = [s.series for s in c.scans]; b.Estimator('xgwgat').fit(X, c.y).importance(X)",
    ),
    "linear, brain age": Feature("group --models linear --no-report", validating("models='linear'")),
    "linear, 10 permutations": Feature(
        f"group --models linear --permutations 10 {LEAN}",
        validating("models='linear', no_brain_age=True, permutations=10"),
    ),
    "linear, report": Feature("group --models linear --no-brain-age"),
    "default group": Feature("group", validating("")),
}


class Suites:
    NAMES = (
        "start_up",
        "extraction",
        "long_runs",
        "cohorts",
        "features",
        "comparison_models",
        "inference",
        "selection",
        "scale",
    )

    def __init__(self, inputs: Inputs, container: str | None) -> None:
        self.inputs, self.container, self.output = inputs, container, inputs.work / "output"

    def start_up(self) -> Iterator[Case]:
        python = Baseline("python", (sys.executable, "-c", ""))
        yield Case("--help", (sys.executable, "-m", "bids_brainnet", "--help"), python)
        yield Case("import, API", (sys.executable, "-c", "from bids_brainnet import extract"), python)
        if self.container:
            yield Case("--help, container", (*shlex.split(self.container), "--help"), python)
        person = min(self.inputs.small_images().glob("sub-*")).name
        one = f"participant --participant-label {person} --no-report"
        few = Baseline("among 5", self._cli(self.inputs.crowd(5), one))
        yield Case("one participant among 5,000", self._cli(self.inputs.crowd(5000), one), few)

    def extraction(self) -> Iterator[Case]:
        for size, study in (("small", self.inputs.small_images()), ("full-size", self.inputs.full_size())):
            nilearn = Baseline("extract", tuple(self.inputs.script("yardstick", "extract", study, self.output)))
            yield from self._interfaces(size, study, OF_IMAGES, nilearn)

    def long_runs(self) -> Iterator[Case]:
        usual = Baseline("full-size", self._cli(self.inputs.full_size(), BOTH_ATLASES))
        yield Case("runs ten times as long", self._cli(self.inputs.ten_times_as_long(), BOTH_ATLASES), usual)

    def cohorts(self) -> Iterator[Case]:
        for cohort in ("cannabis", "abide"):
            study = self.inputs.cohort(cohort)
            for name in ("linear", "neurotree", "xgwgat", "default group"):
                yield Case(f"{cohort}: {name}", self._cli(study, OF_SERIES[name].options), self._classify(study))

    def features(self) -> Iterator[Case]:
        for people in (SMALL, LARGE):
            study = self.inputs.simulated(people)
            yield from self._interfaces(f"{people} people", study, OF_SERIES, self._classify(study))

    def comparison_models(self) -> Iterator[Case]:
        for people in (SMALL, LARGE):
            study = self.inputs.simulated(people)
            for model in ("gcn", "knn-gcn", "gat", "mixhop", "pna"):
                yield Case(f"{people} people: {model}", self._cli(study, alone(model).options), self._classify(study))

    def inference(self) -> Iterator[Case]:
        trained = self.inputs.work / "trained"
        training = self._cli(self.inputs.simulated(SMALL), "group --no-report --force", trained)
        subprocess.run(training, check=True, capture_output=True)
        model = str(next(trained.glob("group/*/model")))
        options = f"participant --model-dir {shlex.quote(model)}"
        code = f"model = b.load_model({model!r})\n{EACH_SERIES}model.predict(pandas.read_table(path))"
        features = {"inference": Feature(f"{options} --no-report", code), "inference, pages": Feature(options)}
        for people in (5, 100):
            study = self.inputs.simulated(people)
            importing = Baseline("import", self._cli(study, "participant --no-report"))
            yield from self._interfaces(f"{people} new people", study, features, importing)

    def selection(self) -> Iterator[Case]:
        study = self.inputs.cohort("abide")
        for setting in ("degree", "closeness", "eigenvector", "airm", "skldm"):
            command = (sys.executable, "-m", "benchmarks.selection", str(study), setting)
            yield Case(f"abide: selection, {setting}", command, self._classify(study))

    def scale(self) -> Iterator[Case]:
        usual = Baseline(f"{LARGE} people", self._cli(self.inputs.simulated(LARGE), "group"))
        yield Case("5,000 people", self._cli(self.inputs.simulated(5000), "group"), usual)
        yield Case("Schaefer400, 300 people", self._cli(self.inputs.simulated(300, "Schaefer400"), "group"), usual)

    def _interfaces(self, size: str, study: Path, features: dict[str, Feature], baseline: Baseline) -> Iterator[Case]:
        for name, (options, code) in features.items():
            if options:
                yield Case(f"{size}: {name}", self._cli(study, options), baseline)
            if code:
                script = f"import bids_brainnet as b, pathlib, pandas\nstudy = pathlib.Path({str(study)!r})\n{code}"
                yield Case(f"{size}: {name}, API", (sys.executable, "-c", script), baseline)
            if options and self.container:
                command = (*shlex.split(self.container), str(study), str(self.output), *shlex.split(options))
                yield Case(f"{size}: {name}, container", command, baseline)

    def _cli(self, study: Path, options: str, output: Path | None = None) -> Command:
        return (sys.executable, "-m", "bids_brainnet", str(study), str(output or self.output), *shlex.split(options))

    def _classify(self, study: Path) -> Baseline:
        return Baseline("classify", tuple(self.inputs.script("yardstick", "classify", study)))
