"""BERT as a sentence encoder, built from its files with no code taken from them.

Research interpreters import this file too, so it keeps to the syntax of Python 3.8.
"""

from __future__ import annotations

from pathlib import Path

import torch
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer
from transformers import BertConfig, BertModel

from overread.models.checkpoints import fill, read_tensors

_SENTENCES_AT_ONCE = 32


class Bert:
    """Turns sentences into the last hidden state of their `[CLS]` token."""

    def __init__(self, config: Path, vocabulary: Path, weights: Path, *, lower: bool) -> None:
        self.tokeniser = BertWordPieceTokenizer(str(vocabulary), lowercase=lower)
        self.network = BertModel(BertConfig.from_json_file(config), add_pooling_layer=False)
        self.tensors = {_modern(name): tensor for name, tensor in read_tensors(weights).items()}
        wanted = self.network.state_dict()
        # Only some releases of transformers store the positions, which are 0, 1, 2 and so on.
        found = {name: tensor for name, tensor in wanted.items() if name.endswith("position_ids")}
        found.update({name: self.tensors.pop(name) for name in wanted if name in self.tensors})
        fill(self.network.train(False), found, weights)

    def ids(self, sentence: str) -> list[int]:
        """Tokenise a sentence between `[CLS]` and `[SEP]`."""
        return list(self.tokeniser.encode(sentence).ids)

    @torch.no_grad()
    def states(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        """Encode sentences in groups of like length, so that little work goes on padding."""
        lengths = attention_mask.sum(1)
        states = torch.empty(len(lengths), self.network.config.hidden_size)
        for group in lengths.argsort().split(_SENTENCES_AT_ONCE):  # type: ignore[no-untyped-call]
            end = int(lengths[group].max())
            hidden = self.network(input_ids[group, :end], attention_mask[group, :end])[0]
            states[group] = hidden[:, 0]
        return states


def padded(sentences: list[list[int]]) -> dict[str, torch.Tensor]:
    """Give token ids padded to the longest sentence, and the mask of the real ones."""
    ids = [torch.tensor(each) for each in sentences]
    pad = torch.nn.utils.rnn.pad_sequence
    return {
        "input_ids": pad(ids, batch_first=True),
        "attention_mask": pad([torch.ones_like(each) for each in ids], batch_first=True),
    }


def _modern(name: str) -> str:
    """Drop the prefix of a pretraining checkpoint and rename the layer norms of early ones."""
    name = name.partition(".")[2] if name.startswith("bert.") else name
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
