from pathlib import Path

import numpy as np
import pytest

from overread.arguments import several
from overread.words import listed, plural, quoted


def test_counts_agree_with_their_nouns():
    assert [plural(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert plural(2, "class", "classes") == "2 classes"


def test_lists_are_cut_short():
    assert [listed("abc"[:n]) for n in range(4)] == ["", "a", "a and b", "a, b and c"]
    assert listed("abcd", 2) == "a, b and 2 more"
    assert listed("abc", 2) == "a, b and c"
    assert quoted([1, "a\nb", "c"], 2) == r"'1', 'a\nb' and 1 more"


@pytest.mark.parametrize("one", ["age", 0, 0.5, Path("a.csv"), {"metric": "auroc"}])
def test_one_value_reads_as_a_list_of_one(one):
    assert several(one) == several([one]) == (one,)


def test_no_values_and_many():
    assert several(None) == several([]) == ()
    assert several(np.array([0.1, 0.2])) == (0.1, 0.2)
