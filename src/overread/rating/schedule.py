"""Which rater reads which case, and in what order.

Only tasks that have been sent to a browser are stored. The rest of the plan is worked out from
those and the seed, so it adapts when a rater joins or leaves or an image is released.
"""

import math

import numpy as np

from overread.arrays import Bools, Floats, Ints
from overread.rating.database import Connection, settings

# A repeat comes at least this share of the rater's list after the first read.
_REPEAT_GAP = 0.25


def _share_out(taken: Bools, wanted: Ints, rng: np.random.Generator) -> Bools:
    """Give each case its `wanted` further raters, always those with the least work."""
    free = ~taken
    everyone = wanted >= free.sum(axis=1)
    given: Bools = free & everyone[:, None]
    load = (taken | given).sum(axis=0)
    cases = rng.permutation(np.flatnonzero(~everyone & (wanted > 0)))
    # Cases that some rater has already come first, so that the rest can even out the loads.
    for case in cases[np.argsort(wanted[cases], kind="stable")]:
        # The random fraction breaks ties, so that every pair of raters shares some cases.
        cost = np.where(free[case], load + rng.random(len(load)), np.inf)
        chosen = cost.argsort()[: wanted[case]]
        given[case, chosen] = True
        load[chosen] += 1
    return given


def _in_order(draws: Floats, mine: Bools, sent: Bools, share: float) -> Ints:
    """Order a rater's unsent tasks, last first, each written as 2 x case + repeat.

    `draws` holds three uniform numbers a case, and `sent` its first read and its repeat.
    """
    cases = np.flatnonzero(mine)
    cases = cases[np.lexsort((draws[cases, 0], ~sent[cases, 0]))]
    count = len(cases)
    gap = math.ceil(_REPEAT_GAP * count)
    wanted = max(round(share * count) - int(sent[cases, 1].sum()), 0)
    places = np.flatnonzero(~sent[cases, 1])
    too_late = places >= count - gap
    places = places[np.lexsort((draws[cases[places], 1], too_late))[:wanted]]
    earliest = np.maximum(places + gap, sent[cases, 0].sum())
    later = earliest + draws[cases[places], 2] * np.maximum(count - earliest, 0.5)
    tasks = np.concatenate([2 * cases, 2 * cases[places] + 1])
    tasks = tasks[np.argsort(np.concatenate([np.arange(count), later]), kind="stable")]
    unsent: Ints = tasks[~sent.ravel()[tasks]]
    return unsent[::-1]


def plan(sql: Connection) -> dict[int, Ints]:
    """List the tasks still to be sent to each rater who has a link, last first."""
    chosen = settings(sql)
    query = "SELECT id FROM people WHERE role = 'rater' AND token_sha256 IS NOT NULL ORDER BY id"
    raters = [key for (key,) in sql.execute(query)]
    size = sql.execute("SELECT max(id) + 1 FROM cases").fetchone()[0]
    ready = np.zeros(size, bool)
    ready[[key for (key,) in sql.execute("SELECT id FROM cases WHERE state = 'ready'")]] = True

    rows = sql.execute("SELECT person_id, case_id, repeat, rating_id IS NOT NULL FROM tasks")
    person, case, repeat, done = np.array(rows.fetchall(), np.int64).reshape(-1, 4).T
    active = np.isin(person, raters)
    sent = np.zeros((len(raters), size, 2), bool)
    sent[np.searchsorted(raters, person[active]), case[active], repeat[active]] = True
    # A revoked rater's finished reads still count; their unfinished ones go to the others.
    covered = np.bincount(case[(repeat == 0) & (active | (done == 1))], minlength=size)
    wanted = ready * (chosen["reads"] - covered if chosen["reads"] else len(raters))
    taken = sent[:, :, 0].T
    mine = (taken | _share_out(taken, wanted, np.random.default_rng(chosen["seed"]))).T & ready

    def draws(rater: int) -> Floats:
        return np.random.default_rng([chosen["seed"], rater]).random((size, 3))

    return {
        rater: _in_order(draws(rater), mine[column], sent[column], chosen["repeats"])
        for column, rater in enumerate(raters)
    }
