"""`participant`: series and connectomes, then each model's predictions, then the pages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ..bids import names
from ..bids.confounds import choose_denoising
from ..bids.files import remove
from ..bids.model_store import Manifest, read_manifest
from ..bids.phenotypes import Phenotype
from ..bids.run_outputs import RunOutputs
from ..bids.series import denoising_of
from ..connectome.atlas import Atlas
from ..connectome.denoising import Denoising
from ..console import log
from ..errors import BadData, BrainnetError, Excluded, WrongUsage
from ..parallel import WORTH_PROCESSES, cluster, spread
from ..reports.methods import write_citation
from ..settings import Options
from .extraction import Outcome, extract_all, raise_failures, report_problems
from .inference import TrainingPeople
from .inputs import Study, network_workers, open_study
from .predicting import Batch, Unit, predict_batch, write_strength_tree
from .runs import Plan
from .scans import by_scan, phenotype_of

PAIRS_IN_BATCH = 2**19  # of regions: about 40 scans of 110


def run_participant(options: Options) -> None:
    study = open_study(options)
    options = study.options
    plan, models = _plan(study, _find_models(options))
    if options.dry_run:
        for atlas, _ in plan:
            for run in study.runs_for(atlas):
                print(f"{run.relative} -> {run.problem or RunOutputs(run, atlas, options.output_dir).series.relative}")
        print("".join(f"Model: {model.folder}\n" for model in models), end="")
        return

    with cluster(options.dask_scheduler):
        outcomes = extract_all(study, plan, figures=not options.no_report)
        problems = _plain_trees(study, plan, models, outcomes)
        for model in models:
            problems += _predict(study, model, outcomes)
        report_problems(problems)
        atlases = {atlas.name: atlas for atlas, _ in plan}
        for problem in problems:
            RunOutputs(problem.run, atlases[problem.atlas], options.output_dir).record_exclusion(str(problem.error))
        _withdraw_excluded(options.output_dir, atlases, models, outcomes + problems)
        write_citation(options.output_dir, [(atlas, None if study.has_series else how) for atlas, how in plan], models)
        if not options.no_report:
            from ..reports.participant import write_participant_page

            page = partial(write_participant_page, options.output_dir, list(atlases.values()), models)
            spread(
                page,
                sorted({outcome.run.participant for outcome in outcomes}),
                study.n_cpus,
                "Drawing pages",
                processes=True,
            )
    if not models:
        log.info(
            "No model was applied. For predictions, train one with `group`, or give --model-dir; then run this again."
        )
    raise_failures(outcomes + problems)


def _find_models(options: Options) -> list[Manifest]:
    folders = options.model_dir or sorted(
        path.parent for path in options.output_dir.glob("group/*/model/manifest.json")
    )
    models = [read_manifest(folder) for folder in dict.fromkeys(folders)]
    for model in models:
        model.check_weights()
    units = Counter((names.label(model.name), model.atlas.name, model.task) for model in models)
    if clashes := [
        str(model.folder) for model in models if units[names.label(model.name), model.atlas.name, model.task] > 1
    ]:
        raise WrongUsage(
            f"These models would write the same files: {', '.join(clashes)}. Apply them into different output folders."
        )
    return models


def _plan(study: Study, models: list[Manifest]) -> tuple[Plan, list[Manifest]]:
    """The series to make, and the models that fit them. A model that was found rather than named may be passed over."""
    options = study.options
    available = {run.entities["atlas"] for run in study.runs} if study.has_series else None
    implied = [
        model.atlas.name for model in models if (model.atlas.name in available if available else model.atlas.about)
    ]
    inherited = {model.atlas.name: model.denoising for model in reversed(models) if model.denoising}
    plan = {
        atlas.name: (atlas, choose_denoising(options, inherited.get(atlas.name, Denoising())))
        for atlas in study.atlases(implied)
    }
    fitting = []
    for model in models:
        try:
            _check_fit(study, model, plan)
        except BrainnetError as error:
            if options.model_dir:
                raise
            log.warning("%s It is not applied.", error)
        else:
            fitting.append(model)
    return list(plan.values()), fitting


def _check_fit(study: Study, model: Manifest, plan: dict[str, tuple[Atlas, Denoising]]) -> None:
    name, refusal = model.atlas.name, BadData if study.has_series else WrongUsage
    if name not in plan:
        remedy = "" if model.atlas.about or study.has_series else " Give that atlas's path with --atlas."
        raise refusal(f"The model {model.folder} is for the atlas {name}, not for {', '.join(plan)}.{remedy}")
    atlas, denoising = plan[name]
    other_image = None not in (atlas.digest, model.atlas.digest) and atlas.digest != model.atlas.digest
    if other_image or set(atlas.names) != set(model.atlas.names):
        raise refusal(f"The model {model.folder} is for another atlas named {name}: its regions differ.")
    used = (
        {denoising_of(run.metadata()) for run in study.runs_for(atlas) if run.task == model.task}
        if study.has_series
        else {denoising}
    )
    needed = model.denoising
    for way in filter(None, used):
        if needed and replace(way, dummy_scans=needed.dummy_scans) != needed:  # dummy volumes depend on the scanner
            raise refusal(
                f"The model {model.folder} needs its own denoising ({needed.name}; see its manifest), not {way.name}."
            )


def _plain_trees(study: Study, plan: Plan, models: Sequence[Manifest], outcomes: Sequence[Outcome]) -> list[Outcome]:
    covered = {(model.atlas.name, model.task) for model in models if "neurotree" in model.recipe.networks}
    jobs = [
        (atlas, scan)
        for atlas, _ in plan
        for scan in by_scan(
            one for one in outcomes if one.atlas == atlas.name and (one.atlas, one.run.task) not in covered
        )
    ]
    done = spread(
        partial(write_strength_tree, study.options),
        jobs,
        study.n_cpus,
        "Growing trees",
        processes=len(jobs) >= WORTH_PROCESSES,
    )
    return [problem for problems in done for problem in problems]


def _predict(study: Study, model: Manifest, outcomes: Sequence[Outcome]) -> list[Outcome]:
    outcomes = [outcome for outcome in outcomes if outcome.atlas == model.atlas.name]
    if others := sorted({outcome.run.task for outcome in outcomes} - {model.task}):
        log.warning(
            "The model %s is for task %s, so it skips the runs of %s.", model.name, model.task, ", ".join(others)
        )
    scans = by_scan(outcome for outcome in outcomes if outcome.run.task == model.task)
    if not scans:
        return []
    phenotype = phenotype_of(study, [scan[0].run for scan in scans]) or Phenotype(
        Path(), pd.DataFrame(index=[0] * len(scans))
    )
    networks = bool(model.recipe.networks)
    workers = network_workers(study.options, study.n_cpus) if networks else study.n_cpus
    batches = list(_batches(scans, phenotype.readable(model.columns), len(model.atlas.regions)))
    predict = partial(predict_batch, study.options, model, _training_people(model, study.options.output_dir))
    done = spread(predict, batches, workers, "Predicting", processes=True)
    return [problem for problems in done for problem in problems]


def _training_people(model: Manifest, output_dir: Path) -> TrainingPeople:
    """A copy or a mount of a model that was trained into this output folder is still this study's."""
    for folder in output_dir.glob("group/*/model"):
        with suppress(BrainnetError):
            if (own := read_manifest(folder)).id == model.id and (folds := own.study_folds()) is not None:
                return TrainingPeople(folds, same_study=True)
    if (folds := model.study_folds()) is None:
        log.info("%s has no folds.tsv beside it, so everyone counts as new to it.", model.folder)
    return TrainingPeople(folds, same_study=False)


def _withdraw_excluded(
    output_dir: Path, atlases: dict[str, Atlas], models: Sequence[Manifest], outcomes: Sequence[Outcome]
) -> None:
    """Earlier results go once all of a scan's runs are excluded. A failure may be passing, so it removes nothing."""
    latest = {(one.run, one.atlas): one for one in outcomes}.values()
    scans = {one: (one.run.participant, one.run.session, one.run.task, one.atlas) for one in latest}
    kept = {scans[one] for one in latest if not isinstance(one.error, Excluded)}
    for one in (one for one in latest if scans[one] not in kept):
        for analysis in (names.PLAIN_TREE, *(model.name for model in models)):
            remove(*Unit(output_dir, one.run, atlases[one.atlas], analysis).files())


def _batches(scans: list[list[Outcome]], phenotype: Phenotype, regions: int) -> Iterator[Batch]:
    """A participant's scans stay together."""
    person = pd.factorize(np.array([scan[0].run.participant for scan in scans]))[0]
    batch_of = person // max(1, PAIRS_IN_BATCH // regions**2)
    for index in np.unique(batch_of):
        yield Batch([scans[row] for row in np.flatnonzero(batch_of == index)], phenotype[batch_of == index])
