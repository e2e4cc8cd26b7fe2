"""An evaluation's files and its verdict."""

import itertools
import json
from pathlib import Path
from typing import Any

from pc_perception.errors import PerceptionError
from pc_perception.evaluation.evaluator import Evaluator
from pc_perception.evaluation.report import report
from pc_perception.files.atomic import atomic_output
from pc_perception.labelling.replacing import check_replaceable


class ReportFolder:
    """Checked when it is made, so that a long run does not end in a refusal."""

    def __init__(self, folder: Path | None, *, force: bool) -> None:
        numbered = (Path(f"evaluation-{number}") for number in itertools.count(1))
        folder = folder or next(path for path in numbered if not path.exists())
        self._json = folder / "report.json"
        self.page = folder / "report.html"
        for path in (self._json, self.page):
            check_replaceable(path, force=force)

    def write(self, summary: dict[str, Any], evaluator: Evaluator) -> None:
        """Both files."""
        texts = {self._json: json.dumps(summary, indent=1), self.page: report(summary, evaluator)}
        for path, text in texts.items():
            with atomic_output(path) as staged:
                staged.write_text(text, encoding="utf-8", errors="replace")


def check_thresholds(
    summary: dict[str, Any], min_miou: float | None, max_latency_ms: float | None
) -> None:
    """Raise if either is missed."""
    missed = []
    if min_miou is not None and (miou := summary["scores"]["miou"]) < min_miou:
        missed.append(f"mIoU is {miou:.2f}, below {min_miou:g}")
    if max_latency_ms is not None and (p99 := summary["latency_ms"]["p99"]) > max_latency_ms:
        missed.append(f"p99 latency is {p99:.1f} ms, above {max_latency_ms:g}")
    if missed:
        raise PerceptionError("; ".join(missed))
