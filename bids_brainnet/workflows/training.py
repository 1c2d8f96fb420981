"""Cross-validating a cohort: the target, brain age and the permutations, as one pool of fold-sized tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from ..connectome.atlas import Atlas
from ..connectome.cohort import Cohort
from ..connectome.graphs import Graphs
from ..connectome.target import AGE
from ..evaluation.brainage import brain_age_problem
from ..evaluation.crossval import CrossValidation, Fold, FoldResult, Problem, evaluate_fold
from ..evaluation.folds import derive_seed, make_folds, permute_labels
from ..explain.analyses import network_means, spectral_decay
from ..explain.checks import deletion_predictions
from ..explain.classes import ClassSums, untrained_sums
from ..explain.importance import explain_scans
from ..model_settings import model_settings
from ..models.base import State
from ..models.predictor import Predictor, Recipe
from ..parallel import spread
from ..settings import Options
from .inputs import network_workers

PEOPLE_RANKING_EDGES = 256  # of a training fold, for the deletion check
SCANS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class FoldExplanations:
    trained: ClassSums
    untrained: ClassSums
    deletions: State
    rebuilt: State  # NeuroTree's connectivity for each test scan, by pair of networks
    decay: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class Analysis:
    cohort: Cohort
    main: CrossValidation
    brain_age: CrossValidation | None  # the main one itself, where age is the target
    explanations: Sequence[FoldExplanations]
    shuffled: list[dict[str, float]]  # each model's score in each permutation
    graphs: Graphs[np.ndarray]

    @property
    def validations(self) -> list[CrossValidation]:
        return [self.main, self.brain_age] if self.brain_age and self.brain_age is not self.main else [self.main]


@dataclass(frozen=True, eq=False)
class Task:
    fold: Fold
    codes: np.ndarray | None = None  # the classes to explain
    keep_weights: bool = True


def recipe_of(options: Options) -> Recipe:
    settings = model_settings(options.preset, options.config)
    return Recipe(options.networks, settings, options.harmonize == "combat", options.tune, options.device)


def make_problem(cohort: Cohort, options: Options, seed: int) -> Problem:
    folds = make_folds(cohort, int(options.folds) if options.folds.isdecimal() else 0, options.repeats, seed)
    return Problem.of(cohort, folds, recipe_of(options), seed)


def analyse(cohort: Cohort, options: Options, n_cpus: int, explain: bool = True) -> Analysis:
    main = make_problem(cohort, options, options.seed)
    age = None if options.no_brain_age or cohort.target == AGE else brain_age_problem(main)
    seeds = [derive_seed(options.seed, index, 1) for index in range(options.permutations)]
    shuffles = [make_problem(replace(cohort, y=permute_labels(cohort, seed)), options, seed) for seed in seeds]

    graphs = main.recipe.graphs([scan.series for scan in cohort.scans], n_cpus)
    tasks = [Task(fold, cohort.class_codes if explain else None) for fold in main.split()]
    tasks += [Task(fold) for fold in (age.split() if age else ())]
    tasks += [Task(fold, keep_weights=False) for problem in shuffles for fold in problem.split()]
    networks = bool(main.recipe.networks)
    workers = network_workers(options, n_cpus) if networks else n_cpus
    done = spread(partial(_run, graphs, cohort.atlas), tasks, workers, "Training folds", processes=networks)

    results = (result for result, _ in done)

    def collect(problem: Problem) -> CrossValidation:
        return CrossValidation(problem, list(islice(results, len(list(problem.split())))))

    validation = collect(main)
    brain_age = collect(age) if age else None
    if cohort.target == AGE:
        brain_age = validation
    shuffled = [collect(problem).point_scores() for problem in shuffles]
    return Analysis(cohort, validation, brain_age, [found for _, found in done if found], shuffled, graphs)


def _run(graphs: Graphs[np.ndarray], atlas: Atlas, task: Task) -> tuple[FoldResult, FoldExplanations | None]:
    fold = task.fold
    predictor = fold.fit(graphs)
    test = predictor.prepare(graphs, fold.problem.traits, fold.test)
    result = evaluate_fold(fold, predictor, test)
    if not task.keep_weights:
        return replace(result, weights=replace(result.weights, arrays={})), None
    return result, None if task.codes is None else _explain(fold, predictor, graphs, test, task.codes, atlas)


def _explain(
    fold: Fold,
    predictor: Predictor,
    graphs: Graphs[np.ndarray],
    test: Graphs[np.ndarray],
    codes: np.ndarray,
    atlas: Atlas,
) -> FoldExplanations:
    target, trained, untrained, rebuilt = predictor.target, [], [], []
    for part in np.array_split(np.arange(len(test)), -(-len(test) // SCANS_AT_ONCE)):
        rows, scans = fold.test[part], test[part]
        evidence, inner = explain_scans(predictor, scans, graphs.profile[rows])
        if "rebuilt" in inner:
            rebuilt.append(network_means(inner.pop("rebuilt"), atlas))
        trained.append(ClassSums.of(evidence, inner, codes[rows], target))
        untrained.append(untrained_sums(predictor, scans, codes[rows]))

    rankers = np.random.default_rng(predictor.seed).permutation(fold.train)[:PEOPLE_RANKING_EDGES]
    deletions = deletion_predictions(
        predictor, predictor.prepare(graphs, fold.problem.traits, rankers), codes[rankers], test
    )
    decay = None
    if "neurotree" in predictor.models and fold.repeat == 0:
        decay = spectral_decay(predictor.models["neurotree"], test, np.array(target.classes)[codes[fold.test]])
    by_network = {"rebuilt": np.concatenate(rebuilt)} if rebuilt else {}
    return FoldExplanations(ClassSums.pool(trained), ClassSums.pool(untrained), deletions, by_network, decay)
