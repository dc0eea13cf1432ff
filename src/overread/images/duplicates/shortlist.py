"""Each image's few nearest neighbours, at a cost per image that stops growing with their number."""

import numpy as np
from numba import njit

from overread.arrays import Array, Ints
from overread.images.duplicates.views import HALF
from overread.threads import thread_map

# The collection is dealt into cells of about this size, and a vector meets only so many cells.
_CELL = 256
_PROBES = 24
_LARGEST_CHUNK = 512


class Index:
    """The first view of every image, filed under the pivot image that it is most like."""

    def __init__(self, vectors: Array) -> None:
        self.vectors = vectors
        plain = vectors[:, 0].astype(np.float32)
        self.pivots = plain[::_CELL]
        self.exhaustive = len(self.pivots) <= _PROBES
        home = np.arange(len(plain)) // _CELL
        if not self.exhaustive:
            parts = np.array_split(plain, len(self.pivots))
            home = np.concatenate([_likeness(part, self.pivots).argmax(axis=1) for part in parts])
        members = np.split(np.argsort(home, kind="stable"), np.bincount(home).cumsum()[:-1])
        self.cells = [(each, plain[each]) for each in members]

    def nearest(self, images: Ints, group: Ints, count: int) -> Array:
        """List, for each of `images`, the `count` most alike outside its own group.

        Returns
        -------
        Rows of image, neighbour, the image's best view, and 1 if that view is to be mirrored.
        """
        size = 64 if self.exhaustive else _LARGEST_CHUNK
        chunks = [images[start : start + size] for start in range(0, len(images), size)]
        return np.concatenate(thread_map(lambda chunk: self._search(chunk, group, count), chunks))

    def _search(self, images: Ints, group: Ints, count: int) -> Array:
        views = self.vectors.shape[1]
        queries = self.vectors[images].reshape(-1, 2 * HALF).astype(np.float32)
        best = np.full((len(images), count), -np.inf, np.float32)
        found = np.full((len(images), count, 4), -1, np.int64)
        found[..., 0] = images[:, None]
        asking, asked = np.arange(len(queries)), queries
        probed = None if self.exhaustive else self._probed(queries)
        for cell, (members, stored) in enumerate(self.cells):
            if probed is not None:
                asking = np.flatnonzero(probed[:, cell])
                asked = queries[asking]
            _keep_best(*_products(asked, stored), asking, views, members, group, best, found)
        return np.asarray(found[found[..., 1] >= 0])

    def _probed(self, queries: Array) -> Array:
        likeness = _likeness(queries, self.pivots)
        return likeness >= np.partition(likeness, -_PROBES, axis=1)[:, [-_PROBES]]


def _products(a: Array, b: Array) -> tuple[Array, Array]:
    return a[:, :HALF] @ b[:, :HALF].T, a[:, HALF:] @ b[:, HALF:].T


def _likeness(a: Array, b: Array) -> Array:
    """Give the cosine of each pair, mirrored or not, whichever is larger."""
    even, odd = _products(a, b)
    return np.asarray(even + np.abs(odd))


@njit(cache=True, nogil=True)
def _keep_best(
    even: Array,
    odd: Array,
    asking: Array,
    views: int,
    members: Array,
    group: Array,
    best: Array,
    found: Array,
) -> None:
    for row in range(len(asking)):
        image = asking[row] // views
        worst = best[image].min()
        for column in range(len(members)):
            likeness = even[row, column] + abs(odd[row, column])
            if likeness <= worst or group[members[column]] == group[found[image, 0, 0]]:
                continue
            slot = best[image].argmin()
            for other in range(best.shape[1]):
                if found[image, other, 1] == members[column]:
                    slot = other
            if likeness > best[image, slot]:
                best[image, slot] = likeness
                found[image, slot, 1] = members[column]
                found[image, slot, 2] = asking[row] % views
                found[image, slot, 3] = odd[row, column] < 0
                worst = best[image].min()
