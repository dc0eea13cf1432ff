"""An EfficientNetV2-S with a head trained on the crops."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import timm
import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression

import overread

BACKBONE = "hf-hub:timm/tf_efficientnetv2_s.in21k_ft_in1k"
CLASSES = ["GREEN", "YELLOW", "RED"]
CARD = Path(__file__).with_name("quality-net.yaml")


@torch.no_grad()
def embed(network: torch.nn.Module, files: list[Path]) -> np.ndarray:
    """Give the frozen backbone's pooled features, after the same steps as the card's."""
    found = []
    for start in range(0, len(files), 16):
        crops = np.stack([overread.read_image(file) for file in files[start : start + 16]])
        batch = torch.from_numpy(2 * crops - 1)[:, None].expand(-1, 3, -1, -1)
        found.append(network.forward_head(network.forward_features(batch), pre_logits=True))
    return torch.cat(found).numpy()


def train(table: Path) -> Path:
    """Fit the head on the training split, unless that has been done, and give the card's path."""
    weights = table.with_name("quality-net.safetensors")
    if not weights.exists():
        rows = pl.read_csv(table).filter(split="training")
        network = timm.create_model(BACKBONE, pretrained=True, num_classes=len(CLASSES)).eval()
        features = embed(network, [table.parent / file for file in rows["file"]])
        head = LogisticRegression(max_iter=2000).fit(features, [*map(CLASSES.index, rows["label"])])
        network.classifier.weight.data = torch.tensor(head.coef_, dtype=torch.float32).contiguous()
        network.classifier.bias.data = torch.tensor(head.intercept_, dtype=torch.float32)
        save_file(network.state_dict(), weights)
    return Path(shutil.copy(CARD, table.parent))
