import pytest

from overread.demos.phantoms import write_png


@pytest.fixture
def write(tmp_path):
    """Write images by their paths under one folder, and give that folder."""

    def written(images, folder="images"):
        for name, image in images.items():
            write_png(tmp_path / folder / name, image.clip(0, 1))
        return tmp_path / folder

    return written


@pytest.fixture(scope="session")
def verdict():
    """Give the status and message of the one check with a code."""

    def of(results, code, **where):
        return results.checks.filter(code=code, **where).select("status", "message").row()

    return of


@pytest.fixture(scope="session")
def figure():
    """Give the one row of metrics for a model and a metric."""

    def of(results, model, metric, subgroup="all", **where):
        rows = results.metrics.filter(model=model, metric=metric, subgroup=subgroup, **where)
        assert rows.height == 1
        return rows.row(0, named=True)

    return of
