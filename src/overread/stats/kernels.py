"""The compiled loops of resampling.

A block of resamples is `uint8[patient, LANES]`: how often each patient is drawn in each of
`LANES` resamples. A pass over sorted cases then updates all of them with vector instructions.
"""

import math
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.stats.compiling import called, compiled, inlined, inner

LANES = 128
SENSITIVITY, SPECIFICITY, ALERTS, YOUDEN = range(4)
# Absorbs rounding in products such as 0.95 * 20, so that a target met exactly counts as met.
SLACK = 1e-9

# The Poisson(1) distribution function in steps of 2 ** -16.
_EDGES = tuple(
    np.uint16(round(65536 * sum(math.exp(-1) / math.factorial(i) for i in range(k + 1))))
    for k in range(8)
)
_MOST_COPIES = len(_EDGES)

# Where each row of lanes starts in a walk's running sums. The first four are what it gives.
_TP, _FP, _WRONG, _PRECISE, _OLD_TP, _OLD_FP, _GAINED, _TIED, RUN_SIZE = range(0, 9 * LANES, LANES)
_STEPS_A_CARRY = 32
_HALF, _TINY = np.float32(0.5), np.float32(1e-30)

# A block's counts, with a last row of zeros; and each sorted case's patient and weight, if any.
Cases = tuple[Array, Array, Array]


@inner
def _random_bits(counter: np.uint64) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014) at a position of its stream."""
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def draw(counts: Array, start: np.uint64, words: Array, quarters: Array, totals: Array) -> None:
    """Fill a block with multinomial counts; `quarters` is `words` seen as 16-bit numbers.

    Independent Poisson counts are multinomial given their total. Adding or removing draws at
    random until the total is right keeps them so, and avoids a scattered write for every draw.
    """
    patients = counts.shape[0] - 1
    for patient in range(patients):
        for word in range(LANES // 4):
            words[word] = _random_bits(start + np.uint64(word))
        start += np.uint64(LANES // 4)
        for lane in range(LANES):
            u = quarters[lane]
            counts[patient, lane] = (
                (u >= _EDGES[0]) + (u >= _EDGES[1]) + (u >= _EDGES[2]) + (u >= _EDGES[3])
            ) + ((u >= _EDGES[4]) + (u >= _EDGES[5]) + (u >= _EDGES[6]) + (u >= _EDGES[7]))
        for lane in range(LANES):
            totals[lane] += counts[patient, lane]
    for lane in range(LANES):
        excess = totals[lane] - patients
        while excess != 0:
            bits = _random_bits(start)
            start += np.uint64(1)
            chosen = ((bits >> np.uint64(32)) * np.uint64(patients)) >> np.uint64(32)
            if excess < 0:
                counts[chosen, lane] += 1
                excess += 1
            elif bits & np.uint64(_MOST_COPIES - 1) < counts[chosen, lane]:
                counts[chosen, lane] -= 1
                excess -= 1


@inner
def _unit(units: Array, case: int, stop: int, nobody: int) -> Any:
    return units[case] if case < stop else np.uint32(nobody)


@inner
def _eight(small: Array, cases: Cases, start: int, stop: int) -> None:
    """Sum the counts of up to eight cases. They fit in bytes, which add four times as fast."""
    counts, units, _ = cases
    nobody = counts.shape[0] - 1
    a, b = _unit(units, start, stop, nobody), _unit(units, start + 1, stop, nobody)
    c, d = _unit(units, start + 2, stop, nobody), _unit(units, start + 3, stop, nobody)
    e, f = _unit(units, start + 4, stop, nobody), _unit(units, start + 5, stop, nobody)
    g, h = _unit(units, start + 6, stop, nobody), _unit(units, start + 7, stop, nobody)
    for lane in range(LANES):
        four = counts[a, lane] + counts[b, lane] + counts[c, lane] + counts[d, lane]
        small[lane] = four + counts[e, lane] + counts[f, lane] + counts[g, lane] + counts[h, lane]


@called
def _gather(run: Array, at: np.int64, cases: Cases, small: Array, start: int, stop: int) -> None:
    """Add the resampled weight of the cases from `start` to `stop` to the lanes `at` in `run`."""
    counts, units, weights = cases
    if weights.size or stop - start == 1:
        for case in range(start, stop):
            unit, weight = units[case], weights[case] if weights.size else np.float32(1)
            for lane in range(LANES):
                run[np.uint64(at) + np.uint64(lane)] += weight * np.float32(counts[unit, lane])
        return
    for case in range(start, stop, 8):
        _eight(small, cases, case, stop)
        for lane in range(LANES):
            run[np.uint64(at) + np.uint64(lane)] += np.float32(small[lane])


@inner
def _advance(run: Array, lane: int, gained: np.float32, passed: np.float32) -> None:
    """Take in a step's positives, and the last of the negatives that score as high."""
    run[_TP + lane] += gained
    run[_FP + lane] += passed
    tp, fp = run[_OLD_TP + lane] + run[_TP + lane], run[_OLD_FP + lane] + run[_FP + lane]
    run[_WRONG + lane] += gained * fp
    run[_PRECISE + lane] += gained * tp / (tp + fp + _TINY)


@inlined
def _walk(cases: Cases, steps: Array, run: Array, small: Array, sums: Array, trail: Array) -> None:
    """Walk down one curve in every resample of a block.

    `steps` has a row for each step, and one at each end: where its positives, its negatives
    above and its tied negatives end among the cases. `sums` ends as the positives' weight, the
    negatives' weight, the weight of wrongly ordered pairs and the summed precision. `trail`, if
    it has room, gets the true and false positives at each step.
    """
    counts, units, weights = cases
    last = steps.shape[0] - 1
    for lane in range(RUN_SIZE):
        run[lane] = 0
    for step in range(1, last + 1):
        first, start, above = steps[step - 1, 0], steps[step - 1, 2], steps[step, 1]
        # Most steps are one plain positive, which takes a single pass over the lanes.
        lone = weights.size == 0 and steps[step, 0] == first + 1 and steps[step, 2] == above
        held = above - 8 if lone else above
        held = held if held > start else start
        if start < held:
            _gather(run, np.int64(_FP), cases, small, start, held)
        if lone:
            _eight(small, cases, held, above)
            unit = units[first]
            for lane in range(LANES):
                _advance(run, lane, np.float32(counts[unit, lane]), np.float32(small[lane]))
        else:
            _gather(run, np.int64(_GAINED), cases, small, first, steps[step, 0])
            _gather(run, np.int64(_TIED), cases, small, above, steps[step, 2])
            for lane in range(LANES):
                gained, tied = run[_GAINED + lane], run[_TIED + lane]
                _advance(run, lane, gained, tied)
                run[_WRONG + lane] -= gained * tied * _HALF
                run[_GAINED + lane] = run[_TIED + lane] = 0
        if trail.shape[0]:
            for lane in range(LANES):
                trail[step, 0, lane] = run[_OLD_TP + lane] + run[_TP + lane]
            for lane in range(LANES):
                trail[step, 1, lane] = run[_OLD_FP + lane] + run[_FP + lane]
        # Single precision is twice as fast, and its rounding has no time to build up.
        if step % _STEPS_A_CARRY == 0 or step == last:
            for lane in range(2 * LANES):
                # What the total rounds off stays behind (Kahan), so no count moves without a case.
                total = run[_OLD_TP + lane] + run[_TP + lane]
                run[_TP + lane] -= total - run[_OLD_TP + lane]
                run[_OLD_TP + lane] = total
                sums[_TP + lane] = np.float64(total) + run[_TP + lane]
            for lane in range(2 * LANES):
                sums[_WRONG + lane] += run[_WRONG + lane]
                run[_WRONG + lane] = 0


@compiled
def choose(trail: Array, last: int, lane: int, rule: int, target: float) -> int:
    """Pick the step that a rule asks for. Row 0 of `trail` flags nothing; row `last`, all.

    Of the steps with the same true positives, the first has the fewest false ones.
    """
    positives, negatives = trail[last, 0, lane], trail[last, 1, lane]
    if rule == YOUDEN:
        best, most = 0, 0.0
        for step in range(1, last):
            index = 1.0 * trail[step, 0, lane] * negatives - 1.0 * trail[step, 1, lane] * positives
            if index > most * (1 + SLACK):
                best, most = step, index
        return best
    needed = target * positives * (1 - SLACK)
    if rule != SENSITIVITY:
        counted = 1.0 if rule == ALERTS else 0.0
        allowed = target * (positives + negatives) if rule == ALERTS else (1 - target) * negatives
        low, high = 0, last
        while high - low > 1:
            middle = (low + high) // 2
            if counted * trail[middle, 0, lane] + trail[middle, 1, lane] <= allowed * (1 + SLACK):
                low = middle
            else:
                high = middle
        needed = trail[low, 0, lane]
    low, high = -1, last
    while high - low > 1:
        middle = (low + high) // 2
        if trail[middle, 0, lane] >= needed:
            high = middle
        else:
            low = middle
    return high


@compiled
def walk_all(
    cases: Cases,
    steps: Array,
    starts: Array,
    rules: Array,
    targets: Array,
    run: Array,
    small: Array,
    trail: Array,
    sums: Array,
    points: Array,
) -> None:
    """Walk every curve, and choose each rule's operating point afresh in every resample."""
    for curve in range(starts.size - 1):
        own = steps[starts[curve] : starts[curve + 1]]
        # Only a curve that chooses a point needs its trail.
        room = 0
        for rule in range(rules.size):
            room = room if math.isnan(targets[curve, rule]) else own.shape[0]
        _walk(cases, own, run, small, sums[curve], trail[:room])
        for rule in range(rules.size):
            for lane in range(0 if math.isnan(targets[curve, rule]) else LANES):
                step = choose(trail, own.shape[0] - 1, lane, rules[rule], targets[curve, rule])
                points[curve, rule, 0, lane] = trail[step, 0, lane]
                points[curve, rule, 1, lane] = trail[step, 1, lane]
                points[curve, rule, 2, lane] = step
