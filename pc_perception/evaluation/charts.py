"""Line charts as inline SVG."""

from collections.abc import Sequence
from html import escape

import numpy as np

_WIDTH, _HEIGHT, _MARGIN = 900, 240, 48


def line_chart(xs: Sequence[float], ys: Sequence[float], x_name: str, y_name: str) -> str:
    """One series, with its y axis from zero."""
    top, first, last = max(max(ys, default=1), 1e-9) * 1.1, min(xs, default=0), max(xs, default=1)
    across = _MARGIN + (np.array(xs, float) - first) / (last - first or 1) * (_WIDTH - 2 * _MARGIN)
    bottom = _HEIGHT - _MARGIN + 14
    down = bottom - np.array(ys, float) / top * (bottom - 24)
    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" width="100%" font-size="12" fill="#555">']
    for share in (0, 0.25, 0.5, 0.75, 1):
        y = bottom - share * (bottom - 24)
        parts.append(f'<path d="M{_MARGIN} {y}H{_WIDTH - _MARGIN}" stroke="#ddd"/>')
        parts.append(
            f'<text x="{_MARGIN - 6}" y="{y + 4}" text-anchor="end">{share * top:.3g}</text>'
        )
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
    parts.append(f'<polyline points="{line}" fill="none" stroke="#2a6fdb" stroke-width="1.5"/>')
    if len(xs) <= 100:
        parts += [
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="#2a6fdb"/>'
            for x, y in zip(across, down, strict=True)
        ]
    for x, text in ((_MARGIN, f"{first:g}"), (_WIDTH / 2, x_name), (_WIDTH - _MARGIN, f"{last:g}")):
        parts.append(f'<text x="{x}" y="{bottom + 20}" text-anchor="middle">{escape(text)}</text>')
    return "".join([*parts, f'<text x="{_MARGIN}" y="14">{escape(y_name)}</text></svg>'])


def page(title: str, body: list[str]) -> str:
    """A self-contained page, on which no script can run."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta http-equiv="Content-Security-Policy"'
        " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
        f"<title>{escape(title)}</title><style>"
        "body{font:15px system-ui,sans-serif;max-width:1100px;margin:2em auto;padding:0 1em}"
        "h1{font-size:1.5em;overflow-wrap:anywhere}h2{font-size:1.1em;margin:1.4em 0 .4em}"
        "section{display:inline-block;vertical-align:top;margin-right:3em}"
        "table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
        "td,th{padding:.2em .6em;text-align:right;border-bottom:1px solid #eee}"
        "td:first-child,th:first-child{text-align:left}"
        "figure{margin:1em 0}figure div{display:flex;gap:4px}img{min-width:0;width:100%}"
        f"</style><h1>{escape(title)}</h1>{''.join(body)}</html>"
    )
