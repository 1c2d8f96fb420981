"""Opening NIfTI images, and reading them a volume at a time."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from ..errors import BadData
from ..settings import MAX_VOLUMES

PIECE = 2**18  # bytes inflated at a time, so that the checksum finds them still in the cache
DEFLATE_LIMIT = 1032  # no gzip stream expands further
UNREADABLE: tuple[Any, ...]
UNREADABLE = (OSError, EOFError, ValueError, zlib.error, isal_zlib.error, ImageFileError, HeaderDataError)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise BadData(f"{path} is missing, or is a link to content that was not fetched.") from error
    except UNREADABLE as error:
        raise BadData(f"{path} is not a readable NIfTI image ({error}). Copy or make it again.") from error


def open_image(path: Path) -> Any:
    """The header of an image whose file is large enough for what it claims."""
    with reading(path):
        loaded = nib.load(path)
        capacity = path.stat().st_size * (DEFLATE_LIMIT if path.suffix == ".gz" else 1)
    image: Any = loaded
    if not isinstance(loaded, nib.Nifti1Image) or len(image.shape) < 3 or min(image.shape) < 1:
        raise BadData(f"{path} is not a NIfTI volume. Convert it to one.")
    if image.get_data_dtype().kind not in "fiu":
        raise BadData(f"{path} holds {image.get_data_dtype()} voxels, not real numbers.")
    if image.ndim > 3 and image.shape[3] > MAX_VOLUMES:
        raise BadData(f"{path} has {image.shape[3]:,} volumes; the limit is {MAX_VOLUMES:,}.")
    if math.prod(map(int, image.shape)) * image.get_data_dtype().itemsize > capacity:
        raise BadData(f"{path} is truncated: its header claims {image.shape} voxels, more than the file can hold.")
    oriented = image.header["sform_code"] or image.header["qform_code"]
    if not (oriented and np.isfinite(image.affine).all() and np.linalg.det(image.affine)):
        raise BadData(f"{path} has no valid sform or qform, so left and right are unknown. Set one in its header.")
    return image


def open_bold(path: Path) -> Any:
    image = open_image(path)
    if image.ndim != 4 or image.shape[3] < 2:
        raise BadData(f"{path} has shape {image.shape}; a BOLD run must be 4D.")
    return image


def volumes(image: Any) -> Iterator[np.ndarray]:
    """Each volume as stored, flat. The same buffer is filled again for the next."""
    path = Path(image.get_filename())
    buffer = np.empty(math.prod(map(int, image.shape[:3])), image.get_data_dtype())
    pieces = [buffer.view(np.uint8)[start : start + PIECE].data for start in range(0, buffer.nbytes, PIECE)]
    with reading(path), igzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        stream.read(image.dataobj.offset)
        for index in range(image.shape[3]):
            if sum(map(stream.readinto, pieces)) != buffer.nbytes:
                raise EOFError(f"it ends in volume {index + 1} of {image.shape[3]}")
            yield buffer
        while stream.read(2**20):  # gzip's checksum is verified only at the end
            pass
