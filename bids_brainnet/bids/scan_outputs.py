"""The files written for one scan, atlas and analysis. The last one's sidecar marks them as finished."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..connectome.atlas import Atlas
from ..connectome.cohort import Scan
from ..errors import BadData
from . import names
from .files import locked, read_json, remove
from .run import Run


@dataclass(frozen=True, eq=False)
class ScanOutputs:
    output_dir: Path
    scan: Scan | Run
    atlas: Atlas
    analysis: str

    def path(self, ending: str) -> Path:
        entities = names.parse(f"{self.scan.participant}_{self.scan.session}_task-{self.scan.task}")
        entities |= {"atlas": self.atlas.name, "desc": names.label(self.analysis)}
        if "statmap" in ending:
            entities["space"] = self.atlas.template or "MNI152NLin6Asym"
        return names.func_file(self.output_dir, entities, ending)

    def files(self) -> list[Path]:
        patterns = (self.path("*"), self.path("*_statmap.*"))
        return sorted(path for pattern in patterns for path in pattern.parent.glob(pattern.name))

    def mark(self, inputs: str) -> dict[str, object]:
        """For the sidecar of the file that is written last: which inputs gave which files."""
        return {"InputDigest": inputs, "Files": [path.name for path in self.files()]}

    def is_finished(self, last: str, inputs: str) -> bool:
        try:
            mark = read_json(names.sidecar_of(self.path(last)))
        except BadData:
            return False
        files = [self.path(last), *map(self.path(last).with_name, mark.get("Files", ()))]
        return mark.get("InputDigest") == inputs and all(map(Path.is_file, files))

    @contextmanager
    def replacing(self, last: str, inputs: str, force: bool) -> Iterator[bool]:
        """Whether the files are to be written. Another job may have finished them meanwhile."""
        with locked(self.path(last).parent):
            if pending := force or not self.is_finished(last, inputs):
                remove(self.path(last), *self.files())
            yield pending
