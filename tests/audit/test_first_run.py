"""A first run compiles the loops and later runs load them. Both must give the same numbers."""

import os
import subprocess
import sys

SCRIPT = """
import hashlib

import numpy as np

from overread.demos.phantoms import phantom
from overread.images.duplicates import alignment, fingerprints
from overread.images.features import measure
from overread.stats.products import products

rng = np.random.default_rng(0)
images = [phantom(n) for n in range(8)]
found = {"features": [measure(image) for image in images], "products": [products(images[0])]}
found["fingerprints"] = [fingerprints.fingerprint(image) for image in images]
for _ in range(8):
    first = rng.integers(-60, 60, (64, 64), dtype=np.int8)
    second = np.roll(first, 1, axis=0) + rng.integers(-20, 20, first.shape, dtype=np.int8)
    warp = np.array([[1.002, 0.003, 0], [-0.003, 1.002, 0]])
    found.setdefault("place", []).append(alignment.place(first, second, warp))
    found.setdefault("refine", []).append(alignment.refine(first, second, warp, 4))
    found.setdefault("blocks", []).append(alignment.blocks(first, second, warp))
for name, values in found.items():
    print(name, hashlib.sha256(np.array(values).tobytes()).hexdigest())
"""


def test_the_first_run_gives_the_numbers_of_later_ones(tmp_path):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=settings, text=True)
        for _ in range(2)
    )
    assert any(tmp_path.rglob("*.nbc"))
    assert len(first.splitlines()) == 6
    assert first.splitlines() == later.splitlines()
