"""A participant's page, from the files in their folder."""

from contextlib import suppress
from pathlib import Path

from .. import __version__
from ..bids.files import digest
from ..bids.model_store import Manifest
from ..connectome.atlas import Atlas
from .drawing import drawing
from .methods import study_settings

HEAD_BYTES = 1000  # the fingerprint stands in the page's first lines


def write_participant_page(output_dir: Path, atlases: list[Atlas], manifests: list[Manifest], participant: str) -> None:
    folder = output_dir / participant
    path = output_dir / f"{participant}.html"
    with suppress(OSError), path.open("rb") as stream:
        if _fingerprint(folder, atlases, manifests).encode() in stream.read(HEAD_BYTES):
            return
    with drawing(output_dir):
        from .page import Page
        from .sections.person import add_person

        page = Page(path, participant)
        methods = add_person(page, folder, atlases, manifests)
        page.write(methods, _fingerprint(folder, atlases, manifests))


def _fingerprint(folder: Path, atlases: list[Atlas], manifests: list[Manifest]) -> str:
    """Of all that the page is made from, and of its figures. A long series is vouched for by its sidecar."""
    files = [
        path
        for path in sorted(folder.rglob("sub-*"))
        if path.suffix in (".tsv", ".json", ".svg") and not path.name.endswith("_timeseries.tsv")
    ]
    return digest(
        __version__,
        [(atlas.name, atlas.regions.to_json()) for atlas in atlases],
        [(one.id, study_settings(one)) for one in manifests],
        [path.name for path in files],
        *(path.read_bytes() for path in files),
    )
