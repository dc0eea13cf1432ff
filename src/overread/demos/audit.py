"""A builder's 99% result on simulated phantoms, with a shortcut, a leak and a silent class."""

import inspect
from itertools import product
from pathlib import Path

from overread.arrays import Array
from overread.auditing.run import audit
from overread.demos import phantom_model
from overread.demos.phantoms import phantom, write_dicom, write_png
from overread.images.degradations import degrade
from overread.results.results import Results

PATIENTS = {"train": range(1, 31), "val": range(31, 37), "test": range(37, 97)}
UNALTERED = 775
# Each grade's edits, as kinds of damage and their steps.
EDITS = {
    "GREEN": (),
    "YELLOW": (("rotation", 2), ("blur", 2), ("contrast", 2)),
    "RED": (("rotation", 3), ("blur", 5), ("contrast", 4), ("brightness", 2), ("noise", 3)),
}
CLAIMS = """\
claims:
  - id: measures-quality
    says: The network judges image quality with 99% accuracy.
    test: {metric: accuracy, model: quality-net, beats: pixels-forest, by: 0.05}
    otherwise: Describe the figure only as accuracy at spotting our own edits.
  - id: guides-operators
    says: The tool tells operators when not to save an image.
    rests_on: [measures-quality]
  - id: clean-split
    says: No patient is in both the training and the test images.
    test: {check: patient-overlap}
    otherwise: Split by patient and train again.
"""


def run(folder: Path) -> Results:
    """Write the phantoms, the model and the claims into `folder`, and audit them."""
    for split, patients in PATIENTS.items():
        for patient, clip in product(patients, (1,) if split == "test" else (1, 2)):
            _write_grades(folder / "images" / split, patient, clip)
    # Two training patients come back in the test, and so does a third's image under a new name.
    for patient in (3, 12):
        _write_grades(folder / "images" / "test", patient, 3)
    write_png(folder / "images/test/GREEN/pt97_clip1_f015_aug0.png", phantom(7, 1)[4:, :5:-1])
    for number in range(UNALTERED):
        # One scan in eight is a little soft, as real ones are.
        scan = degrade(phantom(100 + number), "blur", 2 * (number % 8 == 0))
        write_png(folder / "unaltered" / f"scan_{number:03}.png", scan)
    (folder / "model.py").write_text(inspect.getsource(phantom_model), encoding="utf-8")
    (folder / "claims.yaml").write_text(CLAIMS, encoding="utf-8")
    return audit(
        folder / "images",
        model=f"quality-net={folder / 'model.py'}:predict",
        unaltered=folder / "unaltered",
        quality=list(EDITS),
        sample=30,
        cache=False,
    )


def _write_grades(folder: Path, patient: int, clip: int) -> None:
    frame = phantom(patient, clip)
    for number, (grade, edits) in enumerate(EDITS.items()):
        image: Array = frame
        for kind, step in edits:
            image = degrade(image, kind, step, seed=10 * patient + clip)
        stem = folder / grade / f"pt{patient}_clip{clip}_f{15 * clip:03}_aug{number}"
        if patient % 10 == 0:
            write_dicom(stem.with_suffix(".dcm"), image, f"pt{patient}")
        else:
            write_png(stem.with_suffix(".png"), image, bits=16 if patient % 3 == 0 else 8)
