"""Writes one labelled cloud to a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.records import label_records
from pc_perception.cloud.scan import Scan
from pc_perception.errors import FileError, PerceptionError
from pc_perception.files.formats import SCAN_FORMATS
from pc_perception.pipeline import Frame


@contextmanager
def writing(path: Path, faults: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    """Name the output in a failure to write it. Each library has its own errors for a full disk."""
    try:
        yield
    except (PerceptionError, MemoryError):
        raise
    except faults as error:
        raise FileError(
            f"cannot write {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def labelled_scan(scan: Scan, frame: Frame, classes: Classes) -> Scan:
    """The scan with `label`, `confidence` and `rgb` added to its records."""
    return replace(
        scan, records=label_records(scan.records, frame.labels, frame.confidence, classes)
    )


def write_cloud(
    path: Path, scan: Scan, frame: Frame, classes: Classes, filter_name: str | None
) -> None:
    """All of a labelled scan, or what a filter leaves of it. The format goes by the extension."""
    if path.suffix.lower() == ".label":
        frame.labels.astype("<u4").tofile(path)
        return
    labelled = labelled_scan(scan, frame, classes)
    if filter_name:
        labelled = labelled.only(frame.kept(filter_name))
    write_labelled(path, labelled, classes, frame.levelled)


def write_labelled(
    path: Path, scan: Scan, classes: Classes, levelled: Callable[[Array], Array] = np.asarray
) -> None:
    """A cloud file of labelled records, or a picture of their levelled points."""
    suffix = path.suffix.lower()
    if suffix == ".png":
        from pc_perception.evaluation.picture import draw

        draw(levelled(xyz_of(scan.records)), scan.records["label"], classes).save(path)
    else:
        with writing(Path(path.name)):
            import_module(f"pc_perception.files.{SCAN_FORMATS[suffix]}").write(path, scan)
