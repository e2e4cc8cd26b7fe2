"""Watches a run: keeps its curves, and stops it when it has gone wrong."""

import csv
import math
from pathlib import Path

import numpy as np
from torch import Tensor

from pc_perception.classes import Classes
from pc_perception.errors import TrainingError
from pc_perception.evaluation.charts import line_chart, page
from pc_perception.files.atomic import atomic_output

_STEPS_PER_ROW = 25
_COLLAPSED_ROWS = 6


class History:
    """`rows` are means over 25 steps, and are what a checkpoint keeps."""

    def __init__(self, classes: Classes, rows: list[dict[str, float]]) -> None:
        self._classes, self.rows = classes, rows
        self._steps: list[tuple[float, float]] = []
        self._predicted = np.zeros(len(classes.names))
        self._collapsed_rows = 0

    def add(
        self, step: int, loss: float, gradient_norm: float, logits: Tensor, allowed: Tensor
    ) -> None:
        """Record a step, before its update is applied."""
        if not (math.isfinite(loss) and math.isfinite(gradient_norm)):
            raise TrainingError(
                f"at step {step} the loss is {loss} and its gradient's norm {gradient_norm}: "
                "lower learning_rate. The last checkpoint is untouched."
            )
        predicted = logits.argmax(dim=1)
        self._steps.append((loss, float(allowed.gather(1, predicted[:, None]).float().mean())))
        self._predicted += predicted.bincount(minlength=len(self._predicted)).cpu().numpy()
        if (step + 1) % _STEPS_PER_ROW == 0:
            loss, accuracy = np.mean(self._steps, axis=0).tolist()
            self.rows.append({"step": step + 1, "loss": loss, "accuracy": 100 * accuracy})
            one_class = self._predicted.max() > 0.9995 * self._predicted.sum()
            self._collapsed_rows = self._collapsed_rows + 1 if one_class else 0
            if self._collapsed_rows >= _COLLAPSED_ROWS:
                raise TrainingError(
                    f"for {_COLLAPSED_ROWS * _STEPS_PER_ROW} steps every point has been called "
                    f"{self._classes.names[self._predicted.argmax()]!r}: check that the class map "
                    "gives the data more than one class, or lower learning_rate"
                )
            self._steps, self._predicted = [], np.zeros_like(self._predicted)

    def write(self, folder: Path) -> None:
        """curves.html to look at, and curves.csv."""
        steps = [row["step"] for row in self.rows]
        charts = [
            line_chart(steps, [row[y] for row in self.rows], "step", y)
            for y in ("loss", "accuracy")
        ]
        with atomic_output(folder / "curves.html") as staged:
            staged.write_text(page(f"Training in {folder.name}", charts), encoding="utf-8")
        with atomic_output(folder / "curves.csv") as staged, staged.open("w", newline="") as file:
            table = csv.DictWriter(file, ("step", "loss", "accuracy"))
            table.writeheader()
            table.writerows(self.rows)
