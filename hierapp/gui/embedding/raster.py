"""Points to pixels, in NumPy: far quicker than drawing a million symbols."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPolygonF, QTransform

OPAQUE = np.uint32(0xFF000000)
MASK_PIXELS = 2048


@dataclass(frozen=True, eq=False)
class Dots:
    """Later dots cover earlier ones. Colours are 32-bit words whose bytes are R, G, B and A."""

    x: np.ndarray
    y: np.ndarray
    colours: np.ndarray
    # Each dot's point in the cloud. The first `backdrop` dots are only there for orientation.
    points: np.ndarray
    backdrop: int = 0


def rasterise(
    dots: Dots, view: QRectF, width: int, height: int, ratio: float = 1.0, most: int | None = None
) -> np.ndarray:
    """Height x width x RGBA, with row 0 at the view's least y. `ratio` is pixels to a point."""
    step = len(dots.x) // most + 1 if most else 1
    columns, rows, seen = _pixels(dots.x[::step], dots.y[::step], view, width, height)
    colours = dots.colours[::step][seen]
    # The backdrop counts for less, so that the dots that matter do not shrink for its sake.
    crowd = step * (len(seen) - 0.7 * np.searchsorted(seen, dots.backdrop / step))
    room = (width * height / (crowd + 1)) ** 0.5
    radius = float(np.clip(0.24 * room, 0.5, 3.5 * ratio))
    reach = int(radius + 0.49)
    image = np.zeros((height + 2 * reach, width + 2 * reach), np.uint32)
    flat, centres = image.ravel(), (rows + reach) * image.shape[1] + columns + reach
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    offsets = down * image.shape[1] + across
    cover = np.clip(radius + 0.5 - np.hypot(down, across), 0, 1)
    # The soft rims go first, so that they show against the ground and never over another dot.
    for at in np.argsort(cover):
        if 0.1 < cover[at] < 0.9:
            flat[centres + offsets[at]] = colours & ~OPAQUE | np.uint32(int(255 * cover[at]) << 24)
    core = offsets[cover >= 0.9]
    flat[(centres[:, None] + core).ravel()] = np.repeat(colours, len(core))
    cropped = np.ascontiguousarray(image[reach : reach + height, reach : reach + width])
    return cropped.view(np.uint8).reshape(height, width, 4)


def enclosed(dots: Dots, outline: QPolygonF) -> np.ndarray:
    """The points inside the outline, found by painting it and looking each one up."""
    box = outline.boundingRect()
    if box.isEmpty():
        return dots.points[:0]
    mask = QImage(MASK_PIXELS, MASK_PIXELS, QImage.Format.Format_Grayscale8)
    mask.fill(0)
    stretch = QTransform.fromScale(MASK_PIXELS / box.width(), MASK_PIXELS / box.height())
    with QPainter(mask) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.GlobalColor.white)
        painter.drawPolygon(
            stretch.map(outline.translated(-box.topLeft())), Qt.FillRule.WindingFill
        )
    front = slice(dots.backdrop, None)
    columns, rows, seen = _pixels(dots.x[front], dots.y[front], box, MASK_PIXELS, MASK_PIXELS)
    inside = np.frombuffer(mask.constBits(), np.uint8)[rows * MASK_PIXELS + columns] > 0
    return dots.points[front][seen[inside]]


def nearest_point(dots: Dots, x: float, y: float, reach: float) -> int | None:
    xs, ys = dots.x[dots.backdrop :], dots.y[dots.backdrop :]
    near = np.flatnonzero((np.abs(xs - x) <= reach) & (np.abs(ys - y) <= reach))
    if not len(near):
        return None
    return int(dots.points[dots.backdrop + near[np.argmin(np.hypot(xs[near] - x, ys[near] - y))]])


def _pixels(
    x: np.ndarray, y: np.ndarray, view: QRectF, width: int, height: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column, row and position of each point that is in view."""
    columns = (x - view.left()) * (width / view.width())
    rows = (y - view.top()) * (height / view.height())
    seen = np.flatnonzero((columns >= 0) & (columns < width) & (rows >= 0) & (rows < height))
    return columns[seen].astype(np.intp), rows[seen].astype(np.intp), seen
