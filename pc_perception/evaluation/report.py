"""The HTML report. Every name in it may come from a user's file, so all are escaped."""

import base64
import io
from html import escape
from typing import Any

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.evaluation.charts import line_chart, page
from pc_perception.evaluation.evaluator import Evaluator, WorstFrame
from pc_perception.evaluation.picture import draw
from pc_perception.evaluation.tables import Table, summary_tables

_MISTAKES = Classes(("right or not scored", "wrong"), ((95, 100, 110), (255, 70, 60)))


def report(summary: dict[str, Any], evaluator: Evaluator) -> str:
    """The whole page."""
    body = [
        f"<p>Model {escape(summary['model'])}, on the {escape(summary['backend'])} back end.</p>"
    ]
    body += [f"<p><b>Warning:</b> {escape(doubt)}.</p>" for doubt in summary["doubts"]]
    if not summary["scores"]:
        body.append("<p>There is no ground truth, so nothing is scored.</p>")
    for title, table in summary_tables(summary).items():
        body.append(f"<section><h2>{escape(title)}</h2>{_table(table)}</section>")
    if summary["scores"]:
        body += ["<h2>Confusion: % of each true class (row) given each label (column)</h2>"]
        body += [_confusion(evaluator.confusion.names, evaluator.confusion.matrix)]
    latency = evaluator.latency_ms
    body += ["<h2>Latency</h2>", line_chart(range(len(latency)), latency, "frame", "ms")]
    body += [
        "<h2>Worst frames</h2>",
        *(_frame(frame, evaluator.classes) for frame in evaluator.worst),
    ]
    return page(f"Evaluation of {summary['input']}", body)


def _row(cells: list[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)


def _table(table: Table) -> str:
    return f"<table>{_row(table[0], 'th')}{''.join(map(_row, table[1:]))}</table>"


def _confusion(names: list[str], matrix: Array) -> str:
    columns = [*names, "other"] if matrix[:, -1].any() else names
    rows = [_row(["", *columns], "th")]
    for name, counts in zip(names, matrix, strict=True):
        if counts.any():
            rows.append(_row([name]))
            for count in counts[: len(columns)]:
                share = count / counts.sum()
                shade = f"background:rgba(42,111,219,{0.75 * share**0.5:.2f})"
                rows.append(f'<td style="{shade}" title="{count:,} points">{100 * share:.1f}</td>')
    return f"<table>{''.join(rows)}</table>"


def _frame(frame: WorstFrame, classes: Classes) -> str:
    views, caption = [(frame.labels, classes)], f"mean confidence {100 - frame.badness:.1f}%"
    if frame.wrong is not None:
        views.append(
            (np.where(frame.labels == INVALID_LABEL, INVALID_LABEL, frame.wrong), _MISTAKES)
        )
        caption = f"{frame.badness:.1f}% of the scored points are wrong"
    images = []
    for labels, legend in views:
        draw(frame.xyz, labels, legend, (1000, 600)).save(png := io.BytesIO(), "PNG")
        source = base64.b64encode(png.getvalue()).decode()
        images.append(f'<img alt="{escape(frame.name)}" src="data:image/png;base64,{source}">')
    caption = f"<figcaption>{escape(frame.name)}: {caption}</figcaption>"
    return f"<figure><div>{''.join(images)}</div>{caption}</figure>"
