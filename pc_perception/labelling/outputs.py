"""Writes one labelled cloud to a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from pc_perception.classes import Classes
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.records import label_records
from pc_perception.errors import FileError, PerceptionError
from pc_perception.files.clouds import Cloud
from pc_perception.files.formats import SCAN_FORMATS
from pc_perception.segmenter import Segmentation


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the output in a failure to write it."""
    try:
        yield
    except PerceptionError:
        raise
    except Exception as error:  # each library has errors of its own for a full disk
        raise FileError(
            f"cannot write {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def write_cloud(path: Path, cloud: Cloud, result: Segmentation, classes: Classes) -> None:
    """The format goes by the extension."""
    suffix, records = path.suffix.lower(), cloud.scan.records
    if suffix == ".label":
        result.labels.astype("<u4").tofile(path)
    elif suffix == ".png":
        from pc_perception.evaluation.picture import draw

        with np.errstate(invalid="ignore"):
            draw(xyz_of(records) @ cloud.mount.rotation.T, result.labels, classes).save(path)
    else:
        labelled = label_records(records, result.labels, result.confidence, classes)
        module = import_module(f"pc_perception.files.{SCAN_FORMATS[suffix]}")
        module.write(path, replace(cloud.scan, records=labelled))
