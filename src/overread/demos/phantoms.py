"""Simulated ultrasound: a speckled fan with a four-chambered heart, and files to hold it."""

from pathlib import Path

import cv2
import numpy as np

from overread.arrays import Array

SIDE = 128
_Y, _X = (np.mgrid[:SIDE, :SIDE] / SIDE - 0.5).astype(np.float32)
_FAN = (np.abs(_X) < 0.8 * (_Y + 0.62)) & (np.hypot(_X, _Y + 0.62) < 1.08)


def _grain(random: np.random.Generator, size: float) -> Array:
    grain = cv2.GaussianBlur(random.standard_normal((SIDE, SIDE), np.float32), (0, 0), size)
    return np.asarray(grain / grain.std())


def phantom(patient: int, clip: int = 0) -> Array:
    """Draw one frame. A patient's clips share the anatomy but not the angle or the speckle."""
    anatomy, probe = np.random.default_rng(patient), np.random.default_rng([patient, clip, 1])
    angle = probe.uniform(0, 2 * np.pi)
    x, y = _X - probe.uniform(-0.08, 0.08), _Y - probe.uniform(0, 0.12)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    size = anatomy.uniform(0.8, 1.2)
    tissue = np.where(np.hypot(along / 0.29, across / 0.23) < size, 0.6, 0.35).astype(np.float32)
    for a, b in ((0.11, 0.08), (0.11, -0.08), (-0.1, 0.08), (-0.1, -0.08)):
        reach = size * anatomy.uniform(0.8, 1.1)
        tissue[np.hypot((along - a * size) / 0.095, (across - b * size) / 0.065) < reach] = 0.12
    echoes = cv2.GaussianBlur(tissue, (0, 0), 1.2) * np.exp(0.15 * _grain(probe, 5))
    speckled = echoes * np.exp(0.25 * _grain(probe, probe.uniform(0.6, 0.9)))
    return np.asarray(np.clip(speckled * probe.uniform(0.85, 1.15), 0, 1) * _FAN, np.float32)


def write_png(path: Path, image: Array, bits: int = 8) -> None:
    """Write a grey PNG of 8 or 16 bits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", _levels(image, bits))[1].tobytes())


def write_dicom(path: Path, image: Array, patient: str) -> None:
    """Write an 8-bit ultrasound DICOM file whose bytes depend only on the arguments."""
    from pydicom import Dataset, uid

    dataset = Dataset()
    dataset.SOPClassUID = uid.UltrasoundImageStorage
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[path.name])
    dataset.PatientID, dataset.Modality, dataset.Manufacturer = patient, "US", "Simulated"
    dataset.set_pixel_data(_levels(image, 8), "MONOCHROME2", 8, generate_instance_uid=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def _levels(image: Array, bits: int) -> Array:
    return np.asarray(np.rint(image * (2**bits - 1)), f"uint{bits}")
