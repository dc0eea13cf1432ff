"""From cohorts to metrics, comparisons, subgroups and leaderboards."""
