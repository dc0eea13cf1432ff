"""Judging a shortlist of pairs: first at the coarse scale, and the few that remain at the fine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array, Floats
from overread.images.duplicates import alignment
from overread.images.duplicates.fingerprints import STEPS
from overread.images.duplicates.views import VIEWS
from overread.threads import thread_map

_WORTH_REFINING = 0.3
_WORTH_A_CLOSE_LOOK = 0.5
_SLACK = 0.05
# This much agreement stands out however alike the rest of the collection is.
COPY = 0.7
# Roughness of a blurred, a 28 px, a radiographic and a speckled image, and the agreement that
# each needs: the less fine detail there is, the more easily it agrees by chance.
_CHANCE = (0.25, 0.6, 1.3, 1.7), (0.88, 0.72, 0.6, 0.33)
# The least detail, in pixels of full strength, that the two images must have in common.
_EVIDENCE = 300


@dataclass
class Candidates:
    """Shortlisted pairs, each with its best warp and its correlation at the coarse scale."""

    first: Array
    second: Array
    warps: Floats
    coarse: Floats


def align(textures: Array, shortlist: Array) -> Candidates:
    """Lay the coarse textures of each pair over one another, starting from the suggested view."""
    first, second, view, mirrored = shortlist.T
    warps = np.zeros((len(shortlist), 2, 3))
    warps[:, :, :2] = VIEWS[view]
    warps[mirrored == 1, :, 0] *= -1

    def correlate(pair: int) -> float:
        both = textures[first[pair]], textures[second[pair]], warps[pair]
        placed = alignment.place(*both)
        return alignment.refine(*both, 6) if placed > _WORTH_REFINING else placed

    return Candidates(first, second, warps, _each(correlate, np.arange(len(shortlist))))


def agreement(textures: Sequence[Array], candidates: Candidates, usual: Floats) -> Floats:
    """Give each pair's agreement in fine detail if it is a match, and 0 if not.

    `usual` is the coarse correlation of each image with its mere look-alikes. Two chests agree
    more than two frames of one breast scan do, so a pair has to stand out from that.
    """
    rival = np.maximum(usual[candidates.first], usual[candidates.second])
    # In a run of frames every neighbour is alike, so the whole collection's level caps the bar.
    needed = np.minimum(rival, min(np.median(usual), COPY + _SLACK)) - _SLACK

    def agree(pair: int) -> float:
        a, b = textures[candidates.first[pair]], textures[candidates.second[pair]]
        alignment.refine(a, b, candidates.warps[pair], 4)
        found = _lower_quartile(alignment.blocks(a, b, candidates.warps[pair]))
        return found if found >= needed[pair] and found >= _by_chance(a, b) else 0.0

    hopeful = candidates.coarse >= np.clip(rival + 0.12, _WORTH_A_CLOSE_LOOK, 0.78)
    agreements = np.zeros(len(needed))
    agreements[hopeful] = _each(agree, np.flatnonzero(hopeful))
    return agreements


def _lower_quartile(sums: Array) -> float:
    """Give the correlation that three quarters of the detail reaches.

    A caption or a fan's edge that two images share fills a few blocks and cannot lift this.
    """
    detail = np.sqrt(sums[1] * sums[2])
    correlations = sums[0] / (detail + 1)
    order = correlations.argsort()
    running = detail[order].cumsum()
    if running[-1] < _EVIDENCE * STEPS**2:
        return 0.0
    return float(correlations[order[running.searchsorted(running[-1] / 4)]])


def _by_chance(a: Array, b: Array) -> float:
    """Give the agreement that different images as smooth as these can reach."""
    return float(np.interp(max(_roughness(a), _roughness(b)), *_CHANCE))


def _roughness(texture: Array) -> float:
    down = cv2.norm(texture[1:], texture[:-1], cv2.NORM_L2SQR)
    across = cv2.norm(texture[:, 1:], texture[:, :-1], cv2.NORM_L2SQR)
    return (down + across) / (cv2.norm(texture, cv2.NORM_L2SQR) + 1)


def _each(work: Callable[[int], float], pairs: Array) -> Floats:
    chunks = np.array_split(pairs, 1 + len(pairs) // 128)
    return np.concatenate(thread_map(lambda chunk: np.fromiter(map(work, chunk), float), chunks))
