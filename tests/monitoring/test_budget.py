"""False alarms and detection, by simulation. The long runs print what docs/monitoring.md quotes."""

from datetime import date
from itertools import product

import numpy as np
import polars as pl
import pytest

from overread import monitor
from overread.monitoring.charts import Chart, Policy, draw, watch
from overread.monitoring.labels import labelled
from overread.monitoring.log import Finding, Log, in_order
from overread.monitoring.periods import cut
from overread.stats import tallies
from overread.stats.tallies import Timeline
from overread.tables.cohort import UNKNOWN, Grouping

BUDGET_A_YEAR = 1 / 5


def watches(frame, every="week", until=date(2024, 6, 30)):
    """Run the command's own steps from the log's arrays to the alarms, without reading a table."""
    days, score = frame["time"].to_numpy(), frame["score"].to_numpy()
    calendar = cut(frame["time"].min(), frame["time"].max(), every, until)
    flag = np.where(np.isnan(score), np.nan, score >= 0.5)
    finding = Finding(None, score, flag, score, frame["label"].fill_null(UNKNOWN).to_numpy())
    weight, patient = (frame.get_column(c, default=None) for c in ("sampling_weight", "patient"))
    scanner = frame["scanner"].to_physical().to_numpy()
    log = Log(
        calendar,
        Timeline(calendar.place(days), len(calendar), calendar.baseline),
        (finding,),
        None if weight is None else weight.to_numpy(),
        {"scanner": Grouping(("scanner=A", "scanner=B", "scanner=C"), scanner)},
    )
    log = in_order(
        log,
        frame["id"].to_numpy(),
        None if patient is None else patient.hash().to_numpy().view(np.int64),
    )
    return watch(log, draw(log, [labelled(log, *log.findings)], {}, Policy()), Policy())


def reviewed(frame, seed, *, weights=True, since=date(2024, 1, 1)):
    """Keep the labels of all alerts and, from `since`, of one unflagged exam in ten."""
    certain = (pl.col("score") >= 0.5) | (pl.col("time") < since)
    read = certain | pl.Series(np.random.default_rng(seed + 10**6).random(frame.height) < 0.1)
    frame = frame.with_columns(label=pl.when(read).then("label"))
    weight = pl.when(read).then(pl.when(certain).then(1.0).otherwise(10.0))
    return frame.with_columns(sampling_weight=weight) if weights else frame


def test_these_steps_draw_the_same_charts_as_the_command(simulated, half_year):
    frame = reviewed(simulated(0, exams=600, visits=2, sensitivity=0.6, failures=0.05), 0)
    ours, tables = watches(frame), monitor(frame, by="scanner", **half_year).tables
    alarms = sorted(w.chart.measure.title for w in ours for _ in w.episodes)
    assert alarms == sorted(tables["alarms"]["chart"])
    assert "Sensitivity" in alarms
    assert np.concatenate([w.path for w in ours]) == pytest.approx(tables["cusum"]["evidence"])


DESIGNS = {
    "200 a week": lambda make, seed: watches(make(seed)),
    "20,000 a week": lambda make, seed: watches(make(seed, exams=20_000)),
    "3 exams a patient": lambda make, seed: watches(make(seed, visits=3)),
    "weighted sample": lambda make, seed: watches(reviewed(make(seed), seed)),
    "sampled after the baseline": lambda make, seed: watches(
        reviewed(make(seed), seed, weights=False, since=date(2024, 7, 1))
    ),
    "4-week baseline": lambda make, seed: watches(make(seed, weeks=56), until=date(2024, 1, 28)),
    "daily": lambda make, seed: watches(make(seed), every="day"),
    "monthly": lambda make, seed: watches(make(seed), every="month"),
}
QUICK = ["200 a week", "3 exams a patient", "weighted sample"]


@pytest.mark.parametrize(
    ("design", "years"),
    [
        *((design, 25) for design in QUICK),
        *(
            pytest.param(design, 1000 if design.endswith("a week") else 400, marks=pytest.mark.slow)
            for design in reversed(DESIGNS)
        ),
    ],
)
def test_unchanged_years_stay_within_the_budget(simulated, design, years):
    runs = (DESIGNS[design](simulated, seed) for seed in range(years))
    alarms = [w.chart.measure.metric for run in runs for w in run for _ in w.episodes]
    print(f"{design}: {len(alarms)} false alarms in {years} years", np.unique_counts(alarms))
    assert len(alarms) <= BUDGET_A_YEAR * years


@pytest.mark.slow
def test_a_large_log_of_flags_stays_within_the_budget():
    """Draw each week's count of each kind of exam, which is far quicker than drawing the exams."""
    calendar = cut(date(2024, 1, 1), date(2025, 6, 29), "week", date(2024, 6, 30))
    kinds = list(product((0, 1), (0, 1, np.nan), (0, 1, 2)))
    truth, flag, scanner = np.tile(kinds, (len(calendar), 1)).T
    alerts = np.where(truth, 0.9, 0.05)
    share = np.where(np.isnan(flag), 0.01, 0.99 * np.where(flag, alerts, 1 - alerts))
    share *= np.where(truth, 0.1, 0.9) * np.where(scanner, 0.25, 0.5)
    log = Log(
        calendar,
        Timeline(np.repeat(np.arange(len(calendar)), len(kinds)), len(calendar), 26),
        (Finding(None, flag=flag, truth=truth.astype(np.int8)),),
        groups={"scanner": Grouping(("A", "B", "C"), scanner.astype(np.int32))},
    )
    drawn = draw(log, [labelled(log, *log.findings)], {}, Policy())
    samples = [(chart.measure, chart.measure.sample()) for chart in drawn]

    def chart(measure, sample, counts):
        # Weights of root n give the squared sums of n exams, and weights of n the plain ones.
        sums = tallies.tally(sample.timeline, sample.value, np.sqrt(counts[sample.rows]))
        sums[:2] = tallies.tally(sample.timeline, sample.value, counts[sample.rows])[:2]
        sums[[tallies.PATIENTS, tallies.EXAMS]] = sums[tallies.WEIGHTS_SQUARED]
        reference = tallies.learn_reference(sample.timeline, sample.value, None, sums)
        return Chart(measure, sums, reference, reference.size / 26)

    rng, alarms = np.random.default_rng(0), 0
    for _ in range(1000):
        counts = rng.poisson(20_000 * share)
        run = watch(log, [chart(*pair, counts) for pair in samples], Policy())
        alarms += sum(len(w.episodes) for w in run)
    print(f"20,000 flags a week: {alarms} false alarms in 1000 years")
    assert alarms <= BUDGET_A_YEAR * 1000


def weeks_to_alarm(run, metric):
    [chart] = [w for w in run if w.chart.measure.metric == metric]
    return chart.episodes[0].raised + 1 if chart.episodes else np.inf


@pytest.mark.parametrize("runs", [41, pytest.param(501, marks=pytest.mark.slow)])
def test_a_fall_in_sensitivity_is_flagged_within_six_weeks(simulated, runs):
    frames = (simulated(seed, weeks=52, sensitivity=0.75) for seed in range(runs))
    delays = [weeks_to_alarm(watches(frame), "sensitivity") for frame in frames]
    print("weeks to alarm, quartiles:", np.quantile(delays, [0.25, 0.5, 0.75], method="higher"))
    assert np.median(delays) <= 6


@pytest.mark.slow
@pytest.mark.parametrize("prevalence", [0.03, 0.25])
def test_a_change_of_prevalence_spends_no_more_than_the_budget(simulated, prevalence):
    runs = (watches(simulated(seed, exams=500, prevalence=prevalence)) for seed in range(200))
    drops = sum(
        len(w.episodes) for run in runs for w in run if w.chart.measure.kind.code != "drift"
    )
    print(f"prevalence {prevalence}: {drops} performance alarms in 200 years")
    assert drops <= 200 * BUDGET_A_YEAR / 2


@pytest.mark.slow
def test_the_change_said_to_be_noticeable_is_noticed(simulated, half_year):
    noticed = []
    for seed in range(150):
        charts = monitor(simulated(seed, weeks=27), **half_year).tables["charts"]
        level = charts.filter(metric="sensitivity")["noticed_in_month"].item()
        run = watches(simulated(seed, weeks=30, sensitivity=level))
        noticed.append(weeks_to_alarm(run, "sensitivity") <= 4)
    print("noticed within a month:", np.mean(noticed))
    assert 0.45 < np.mean(noticed) < 0.8
