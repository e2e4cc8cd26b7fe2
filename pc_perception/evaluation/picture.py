"""Draws a labelled cloud from above and behind."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import INVALID_LABEL

_BACKGROUND = (18, 20, 26)
_PITCH, _YAW = np.radians(42), np.radians(-25)
_LEGEND_PIXELS = 34
_MOST_POINTS = 3_000_000


def draw(
    xyz: Array, labels: Array, classes: Classes, size: tuple[int, int] = (1400, 760)
) -> Image.Image:
    """A view of the middle of (N, 3) points with z up, and a legend of the classes in it."""
    width, height = size
    canvas = np.full((height, width, 3), _BACKGROUND, np.uint8)
    step = len(xyz) // _MOST_POINTS + 1
    shown = np.flatnonzero(
        (labels[::step] != INVALID_LABEL) & (np.abs(xyz[::step]) < 1e9).all(axis=1)
    )
    xyz, labels = xyz[shown * step].astype(np.float64), labels[shown * step]
    if len(xyz):
        low, high = np.percentile(xyz, [6, 94], axis=0)
        x, y, z = (xyz - (low + high) / 2).T
        right = np.cos(_YAW) * x - np.sin(_YAW) * y
        ahead = np.sin(_YAW) * x + np.cos(_YAW) * y
        up = np.sin(_PITCH) * ahead + np.cos(_PITCH) * z
        reach = max(
            np.percentile(np.abs(right), 94) / width, np.percentile(np.abs(up), 94) / height
        )
        scale = 0.42 / max(reach, 1e-3)
        column, row = width / 2 + scale * right, (height - _LEGEND_PIXELS) / 2 - scale * up
        inside = np.flatnonzero(
            (column >= 0) & (column < width - 1) & (row >= 0) & (row < height - 1)
        )
        far_first = inside[np.argsort((np.sin(_PITCH) * z - np.cos(_PITCH) * ahead)[inside])]
        colours = np.array(classes.colours, np.uint8)[labels[far_first]]
        pixels = row[far_first].astype(int) * width + column[far_first].astype(int)
        dots = pixels[:, None] + np.array([0, 1, width, width + 1])
        canvas.reshape(-1, 3)[dots] = colours[:, None]
    canvas[-_LEGEND_PIXELS:] = _BACKGROUND
    image = Image.fromarray(canvas)
    pen, font, left = ImageDraw.Draw(image), ImageFont.load_default(15), 14.0
    for label in np.unique(labels):
        pen.rectangle((left, height - 24, left + 14, height - 10), classes.colours[label])
        pen.text((left + 20, height - 26), classes.names[label], (225, 225, 230), font)
        left += 42 + pen.textlength(classes.names[label], font)
    return image
