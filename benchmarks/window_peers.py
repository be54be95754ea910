"""The peers' side of the window's rows."""

import time

FRAMES = 3


def read(*paths):
    import anndata

    # One file at a time, since together they may not fit in memory.
    start = time.perf_counter()
    for path in paths:
        anndata.read_h5ad(path)
    return {"seconds": time.perf_counter() - start}


def gesture(points, name):
    """As pyqtgraph advises for speed: no pen, sizes in pixels, and shared brushes."""
    import numpy as np
    import pyqtgraph as pg

    application, saved = pg.mkQApp(), np.load(points)
    widget = pg.GraphicsView()
    widget.setCentralItem(box := pg.ViewBox(lockAspect=True))
    widget.resize(*saved["size"])
    brushes = np.array([pg.mkBrush(pg.intColor(n, 100)) for n in range(saved["codes"].max() + 1)])
    first, second = (brushes[codes] for codes in saved["codes"])
    box.addItem(dots := pg.ScatterPlotItem(saved["x"], saved["y"], pen=None, size=2, brush=first))
    widget.show()
    application.processEvents()
    box.disableAutoRange()
    change = {
        "pan": lambda frame: box.translateBy(x=box.viewPixelSize()[0] * 3),
        "zoom": lambda frame: box.scaleBy([1.25 if frame % 2 else 0.8] * 2),
        "recolour": lambda frame: dots.setBrush(first if frame % 2 else second),
    }[name]
    times = []
    for frame in range(FRAMES):
        start = time.perf_counter()
        change(frame)
        application.processEvents()
        times.append(time.perf_counter() - start)
    return {"seconds": float(np.median(times))}
