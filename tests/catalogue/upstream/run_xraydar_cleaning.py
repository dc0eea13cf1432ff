"""X-Raydar's `img_clean` of each DICOM file, saved as FOLDER/POSITION.npy."""

import importlib
import sys

import numpy as np
import pydicom
from reference import CLONE, FOLDER, IMAGES

sys.path.insert(0, str(CLONE / "src"))
dicom_utils = importlib.import_module("utils.dicom_utils")
for position, file in enumerate(IMAGES):
    cleaned = dicom_utils.img_clean(pydicom.dcmread(file))
    np.save(FOLDER / f"{position}.npy", cleaned.astype(np.uint8))
