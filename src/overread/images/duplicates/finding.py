"""Finding the copies in a collection of images."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from overread.arrays import Array, Ints
from overread.images.duplicates.shortlist import Index
from overread.images.duplicates.verifying import COPY, Candidates, agreement, align
from overread.images.duplicates.views import describe
from overread.stats.linking import linked_groups

_BY_SPECTRUM, _BY_LAYOUT = 3, 2
_ROUNDS = 8
# Every pair of a group is listed up to this size; a larger group lists the pairs that join it.
_LISTED_IN_FULL = 16


@dataclass(frozen=True)
class Duplicates:
    """The copies among some images, which are known by their place in the input.

    Attributes
    ----------
    pairs
        `a` < `b`; `how`: `identical`, `altered`, `mirrored`, `similar` (a neighbouring frame or a
        heavily damaged copy), or `linked` when they are joined through other images; and
        `agreement`, the correlation of their fine detail (null for `linked`).
    group
        For each image a code that it shares with its copies, and theirs in turn.
    """

    pairs: pl.DataFrame
    group: Ints


def find_duplicates(fingerprints: Array) -> Duplicates:
    """Find exact and altered copies, and neighbouring frames, among `FINGERPRINT` records.

    The answer does not depend on the order of the records.
    """
    _, distinct, same = np.unique(fingerprints["digest"], return_index=True, return_inverse=True)
    # Threads already share out the work; those of the matrix library would only compete.
    with threadpool_limits(1, "blas"):
        matches = _matches(fingerprints, distinct)
    group = linked_groups(len(distinct), matches["a"].to_numpy(), matches["b"].to_numpy())[same]
    return Duplicates(_pairs(matches, distinct, same, group), group)


def _matches(fingerprints: Array, distinct: Ints) -> pl.DataFrame:
    """Match distinct images. Those that found a match search again, outside their new group."""
    coarse, fine = fingerprints["coarse"][distinct], [fingerprints["fine"][at] for at in distinct]
    vectors = describe(coarse)
    indexes = (Index(vectors.spectra), _BY_SPECTRUM), (Index(vectors.layouts), _BY_LAYOUT)
    group: Ints = np.arange(len(distinct))
    searching = group
    usual = np.ones(len(distinct))
    tried, rounds = np.empty(0, np.int64), []
    for _ in range(_ROUNDS):
        shortlist = np.vstack([index.nearest(searching, group, count) for index, count in indexes])
        keys, first = np.unique(_keys(shortlist, len(distinct)), return_index=True)
        candidates = align(coarse, shortlist[first[~np.isin(keys, tried)]])
        tried = np.union1d(tried, keys)
        usual = np.minimum(usual, _usual(candidates, len(distinct)))
        agreements = agreement(fine, candidates, usual)
        found = pl.DataFrame(
            {
                "a": np.minimum(candidates.first, candidates.second),
                "b": np.maximum(candidates.first, candidates.second),
                "mirrored": np.linalg.det(candidates.warps[:, :, :2]) < 0,
                "agreement": agreements.clip(max=1),
            }
        ).filter(agreements > 0)
        rounds.append(found)
        matches = pl.concat(rounds)
        group = linked_groups(len(distinct), matches["a"].to_numpy(), matches["b"].to_numpy())
        searching = np.union1d(found["a"], found["b"])
        # One match leaves most of a shortlist free for others, so it crowded nothing out.
        searching = searching[np.bincount(group)[group[searching]] > 2]
        if not len(searching):
            break
    return matches.sort("agreement", "mirrored").unique(["a", "b"], keep="last")


def _keys(shortlist: Array, images: int) -> Array:
    """Number the pairs. Unturned and unzoomed, a against b is the same try as b against a."""
    first, second, view, mirrored = shortlist.T
    swap = (view == 0) & (first > second)
    pair = np.where(swap, second * images + first, first * images + second)
    return np.asarray((pair * 64 + view) * 2 + mirrored)


def _usual(candidates: Candidates, images: int) -> Array:
    """Average each image's three lowest correlations; 1 if it has too few to tell."""
    both = np.concatenate([candidates.first, candidates.second])
    lowest = (
        pl.DataFrame({"image": both, "coarse": np.tile(candidates.coarse, 2)})
        .group_by("image")
        .agg(pl.col("coarse").bottom_k(3).sort().mean(), pl.len())
        .filter(pl.col("len") >= 3)
    )
    usual = np.ones(images)
    usual[lowest["image"].to_numpy()] = lowest["coarse"].to_numpy()
    return usual


def _pairs(matches: pl.DataFrame, distinct: Ints, same: Ints, group: Ints) -> pl.DataFrame:
    images = pl.DataFrame({"a": np.arange(len(same)), "group": group})
    small = images.filter(pl.len().over("group").is_between(2, _LISTED_IN_FULL))
    every = small.join(small.rename({"a": "b"}), on="group").select("a", "b").to_numpy()
    joining = distinct[matches.select("a", "b").to_numpy()]
    exact = np.column_stack([distinct[same], np.arange(len(same))])
    listed = np.unique(np.sort(np.vstack([every, joining, exact]), axis=1), axis=0)
    listed = listed[listed[:, 0] != listed[:, 1]]
    sources = np.sort(same[listed], axis=1)
    identical = pl.col("first") == pl.col("second")
    how = (
        pl.when(identical)
        .then(pl.lit("identical"))
        .when(pl.col("agreement").is_null())
        .then(pl.lit("linked"))
        .when(pl.col("agreement") < COPY)
        .then(pl.lit("similar"))
        .when("mirrored")
        .then(pl.lit("mirrored"))
        .otherwise(pl.lit("altered"))
    )
    return (
        pl.DataFrame(np.hstack([listed, sources]), ["a", "b", "first", "second"], orient="row")
        .join(matches.rename({"a": "first", "b": "second"}), on=["first", "second"], how="left")
        .select("a", "b", how=how, agreement=pl.when(identical).then(1.0).otherwise("agreement"))
        .sort("a", "b")
    )
