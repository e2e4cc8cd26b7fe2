"""Draws a costmap from above, with the tracked objects on it."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.pipeline.marking import LETHAL

_UNKNOWN_COLOUR = (18, 20, 26)
_FREE_COLOUR = (200, 205, 210)
_DEAREST_COLOUR = (30, 60, 50)
_LETHAL_COLOUR = (250, 190, 60)
_TEXT_COLOUR = (255, 255, 255)
_SLOWEST_ARROW = 0.3
_CORNERS = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1)]) / 2


def draw_plan(
    cells: Array, origin: Array, resolution_m: float, tracks: Array, classes: Classes, pixels: int
) -> Image.Image:
    """A square picture of (y, x) cells, and of the records of the `tracks` topic."""
    palette = np.full((256, 3), _UNKNOWN_COLOUR, np.uint8)
    palette[:LETHAL] = np.linspace(_FREE_COLOUR, _DEAREST_COLOUR, LETHAL)
    palette[LETHAL] = _LETHAL_COLOUR
    image = Image.fromarray(palette[cells.view(np.uint8)][::-1])
    image = image.resize((pixels, pixels), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(image)
    font = ImageFont.load_default(13)
    per_m = pixels / len(cells) / resolution_m

    def on_picture(places: Array) -> list[tuple[float, float]]:
        return [(x, pixels - y) for x, y in (places - origin) * per_m]

    for track in tracks[tracks["label"] < len(classes.names)]:
        colour = classes.colours[track["label"]]
        centre = np.array([track["x"], track["y"]])
        cos, sin = math.cos(track["yaw"]), math.sin(track["yaw"])
        corners = _CORNERS * (track["length"], track["width"]) @ ((cos, sin), (-sin, cos))
        pen.line(on_picture(centre + corners), colour, 2)
        velocity = np.array([track["vx"], track["vy"]])
        if (speed := np.linalg.norm(velocity)) > _SLOWEST_ARROW:
            start, end = on_picture(np.array([centre, centre + velocity]))
            pen.line([start, end], colour, 3)
            text = f"{classes.names[track['label']]} {track['id']}, {speed:.1f} m/s"
            pen.text(
                (start[0] + 10, start[1] - 20),
                text,
                _TEXT_COLOUR,
                font,
                stroke_width=2,
                stroke_fill=_UNKNOWN_COLOUR,
            )
    return image
