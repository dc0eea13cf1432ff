"""Train two pneumonia heads on adults, then test both on other adults and on children.

Usage: python run.py ADULTS CHILDREN OUT

ADULTS and CHILDREN each hold `labels.csv`, with the columns `file` and `patient_id`. The adults'
table has `Pneumonia` (0 or 1), and the children's has `label` (normal or pneumonia).
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from torchvision import transforms

import overread

BACKBONES = {"resnet18": "resnet18.a1_in1k", "resnet50": "resnet50.a1_in1k"}
# The cards beside this file describe the same preparation in Overread's steps.
PREPARE = transforms.Compose(
    [
        transforms.Resize(224),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)


def labels(folder: Path) -> pl.DataFrame:
    """Read a dataset's table, with paths that hold from any folder."""
    table = pl.read_csv(folder / "labels.csv", schema_overrides={"patient_id": pl.String})
    return table.with_columns(file=f"{folder.resolve().as_posix()}/" + pl.col("file"))


def split(adults: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Hold out a third of the patients."""
    folds = StratifiedGroupKFold(3, shuffle=True, random_state=0)
    training, held_out = next(folds.split(adults, adults["Pneumonia"], adults["patient_id"]))
    return adults[training], adults[held_out]


def features(network: torch.nn.Module, files: list[str]) -> np.ndarray:
    rows = []
    for start in range(0, len(files), 8):
        batch = [PREPARE(Image.open(file).convert("RGB")) for file in files[start : start + 8]]
        with torch.inference_mode():
            maps = network.forward_features(torch.stack(batch))
            rows.append(network.forward_head(maps, pre_logits=True).numpy())
    return np.concatenate(rows)


def train(backbone: str, training: pl.DataFrame) -> torch.nn.Module:
    """Fit a logistic head on the frozen backbone, choosing its penalty within the training set."""
    network = timm.create_model(backbone, pretrained=True, num_classes=1).eval()
    found = features(network, training["file"].to_list())
    scaler = StandardScaler().fit(found)
    search = GridSearchCV(
        LogisticRegression(max_iter=1000),
        {"C": np.logspace(-4, -1, 4)},
        scoring="neg_log_loss",
        cv=StratifiedGroupKFold(5, shuffle=True, random_state=0),
    )
    search.fit(scaler.transform(found), training["Pneumonia"], groups=training["patient_id"])
    weight = search.best_estimator_.coef_ / scaler.scale_
    bias = search.best_estimator_.intercept_ - weight @ scaler.mean_
    head = {"weight": torch.tensor(weight), "bias": torch.tensor(bias)}
    network.get_classifier().load_state_dict(head)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("adults", "children", "out"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)

    training, held_out = split(labels(given.adults))
    children = labels(given.children).with_columns(
        Pneumonia=(pl.col("label") == "pneumonia").cast(pl.Int8)
    )
    held_out.select("file", "patient_id", "Pneumonia").write_csv(given.out / "adults.csv")
    children.select("file", "patient_id", "Pneumonia").write_csv(given.out / "children.csv")
    for name, backbone in BACKBONES.items():
        print(f"Training a head on {backbone} with {training.height} adults")
        save_file(train(backbone, training).state_dict(), given.out / f"{name}.safetensors")
    for file in Path(__file__).parent.glob("*.yaml"):
        shutil.copy(file, given.out)

    # The same as `overread evaluate OUT/study.yaml --out OUT/results`.
    print(overread.evaluate(given.out / "study.yaml", out=given.out / "results"))


if __name__ == "__main__":
    main()
