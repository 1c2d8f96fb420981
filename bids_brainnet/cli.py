"""Options in, one workflow called, errors to exit codes. Heavy libraries load only once a workflow runs."""

import atexit
import errno
import gc
import math
import os
import signal
import sys
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

import click

from . import __version__
from .errors import BrainnetError, CannotWrite, InputMissing, WorkerLost, WrongUsage
from .settings import Options, Spec

OPTIONS = [entry for entry in fields(Options) if "spec" in entry.metadata]
LEVELS = ("participant", "group")


def flag(entry: Field[Any]) -> str:
    return "--" + entry.name.replace("_", "-")


class BidsCommand(click.Command):
    """Lets a list option take several values after one flag, as in every BIDS App."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {name for param in self.params if param.multiple for name in param.opts}
        spread: list[str] = []
        current = None
        for word in args:
            if word.startswith("-"):
                current = name if (name := word.partition("=")[0]) in lists else None
            elif current and spread[-1] != current:
                spread.append(current)
            spread.append(word)
        return super().parse_args(ctx, spread)


class FiniteRange(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = float(super().convert(value, param, ctx))
        return number if math.isfinite(number) else self.fail(f"{value} is not a finite number.", param, ctx)


def click_option(entry: Field[Any]) -> click.Option:
    spec: Spec = entry.metadata["spec"]
    names = [entry.name, flag(entry), *spec.aliases]
    if spec.kind is bool:
        return click.Option(names, is_flag=True, help=spec.about)
    kinds: dict[type, Any] = {
        str: click.Choice(spec.choices) if spec.choices else str,
        int: click.IntRange(spec.low, spec.high),  # type: ignore[arg-type]
        float: FiniteRange(spec.low, spec.high),
        Path: click.Path(path_type=Path, readable=False),
    }
    return click.Option(
        names,
        type=kinds[spec.kind],
        default=entry.default,
        multiple=spec.many,
        nargs=spec.count,
        metavar=(spec.metavar or "|".join(spec.choices)) + "..." * spec.many,
        help=spec.about + (f"  [default: {spec.implied}]" if spec.implied else ""),
        show_default=not spec.implied,
    )


def prepare_process() -> None:
    # Each task computes on one thread; said before NumPy loads, this also spares it a pool of idle ones.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if os.getpid() == 1:  # a container's first process ignores `docker stop` unless it has a handler
        signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))


def run(level: str | None, demo: Path | None, fetch_atlas: str | None, **values: Any) -> None:
    """From fMRIPrep output to connectomes, predictions, brain trees and attention masks.

    BIDS_DIR is an fMRIPrep derivative, a raw dataset with one under derivatives/, or a derivative of region time
    series. `participant` extracts connectomes and applies trained models; `group` cross-validates and trains.
    """
    if (level is not None) + (demo is not None) + (fetch_atlas is not None) != 1:
        raise click.UsageError("Give either BIDS_DIR OUTPUT_DIR participant|group, --demo DIR, or --fetch-atlas NAME.")
    if values["dry_run"] and level is None:
        raise click.UsageError("--dry-run goes with participant or group.")
    prepare_process()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own keeps what each thread ever needed
    atexit.register(gc.freeze)  # or Python would spend a third of a second collecting its modules on the way out
    from .console import log, show_messages

    show_messages()
    options = Options(**{name: value for name, value in values.items() if value is not None})
    if fetch_atlas:
        from .bids.atlases import fetch

        log.info("%s is ready in %s", fetch_atlas, fetch(fetch_atlas))
    elif demo:
        from .workflows.demo import run_demo

        run_demo(demo, options)
    elif level == "participant":
        from .workflows.participant import run_participant

        run_participant(options)
    else:
        from .workflows.group import run_group

        run_group(options)


command = BidsCommand(
    "bids_brainnet",
    callback=run,
    help=run.__doc__,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    params=[
        click.Argument(["bids_dir"], type=click.Path(path_type=Path, readable=False), required=False),
        click.Argument(["output_dir"], type=click.Path(path_type=Path, readable=False), required=False),
        click.Argument(["level"], type=click.Choice(LEVELS), required=False),
        click.Option(["--demo"], type=Path, metavar="DIR", help="Simulate a small study in DIR and analyse it."),
        click.Option(["--fetch-atlas"], metavar="NAME", help="Download an atlas that is not bundled (Stanford)."),
        *map(click_option, OPTIONS),
    ],
)
click.version_option(__version__, prog_name="bids_brainnet")(command)


def main(arguments: list[str] | None = None) -> int:
    try:
        command.main(arguments, "bids_brainnet", standalone_mode=False)
    except click.UsageError as error:
        error.show()
        return WrongUsage.exit_code
    except click.Abort:
        return 130
    except BrainnetError as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_code
    except MemoryError:
        print("Error: Out of memory. Give the job more, or lower --n-cpus, then rerun.", file=sys.stderr)
        return WorkerLost.exit_code
    except OSError as error:
        print(f"Error: {error}", file=sys.stderr)
        return (InputMissing if error.errno in (errno.ENOENT, errno.EACCES) else CannotWrite).exit_code
    return 0
