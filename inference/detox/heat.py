"""Heat maps: which patches of a picture drove a score."""

import cv2
import numpy as np

from inference.arrays import Array
from inference.budget import HEAT_MAP, VIEW
from inference.detectors.clip import Clip
from inference.runtime.device import Runtime
from inference.runtime.graph import Graph

_OCCLUSION_GRID = 5
_DETAILED = 40


class HeatMaps:
    def __init__(self, runtime: Runtime, clip: Clip) -> None:
        self._clip, self._method = clip, runtime.settings.heat_map
        self._graph = runtime.graph("attribution") if runtime.bundle.has_graph("attribution") else None
        self.cost = HEAT_MAP if self._graph else VIEW * (_OCCLUSION_GRID**2 + 1)

    def of(self, pixels: Array, direction: Array) -> Array:
        """Return a square grid from 0 to 1, for the score whose gradient at the picture's features is `direction`."""
        heat = (
            self._by_patches(self._graph, pixels, direction) if self._graph else self._by_occlusion(pixels, direction)
        )
        return _on_detail(heat.reshape(round(len(heat) ** 0.5), -1), pixels)

    def _by_patches(self, graph: Graph, pixels: Array, direction: Array) -> Array:
        patches = self._clip.patches(pixels)
        gradient, alone = (output[0] for output in graph(patches=patches, direction=direction[None]))
        if self._method == "grad-cam":
            return np.asarray(patches[0] @ gradient.mean(axis=0))
        return np.asarray(alone @ direction - np.median(alone @ direction))

    def _by_occlusion(self, pixels: Array, direction: Array) -> Array:
        """Needs nothing but the encoder, at the price of running it once for each tile."""
        edges = np.linspace(0, len(pixels), _OCCLUSION_GRID + 1).round().astype(int)
        covered = []
        for row, column in np.ndindex(_OCCLUSION_GRID, _OCCLUSION_GRID):
            covered.append(pixels.copy())
            covered[-1][edges[row] : edges[row + 1], edges[column] : edges[column + 1]] = 128
        whole, *without = (self._clip.model.run([each])[0] for each in (pixels, *covered))
        return np.asarray((whole - np.array(without)) @ direction)


def _on_detail(heat: Array, pixels: Array) -> Array:
    """A vision transformer stores what the whole picture shows in its emptiest patches, which hide nothing."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    edges = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    detail = np.minimum(cv2.resize(edges, heat.shape, interpolation=cv2.INTER_AREA) / _DETAILED, 1)
    heat = np.maximum(heat, 0) * detail
    return np.asarray(heat / max(heat.max(), 1e-12), dtype=np.float32)
