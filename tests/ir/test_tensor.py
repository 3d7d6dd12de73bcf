import numpy as np
import pytest

from explorer.ir import Derivation, Tensor, tensor

LARGE = 2**15


def counting(array, calls):
    def fetch():
        calls.append(array)
        return array

    return fetch


def test_a_tensor_is_fetched_when_needed_and_cannot_be_written():
    calls = []
    lazy = Tensor(np.dtype("float32"), (2, 3), counting(np.ones((2, 3), np.float32), calls))
    assert (lazy.size, lazy.nbytes, calls) == (6, 24, [])
    assert (lazy.array.sum(), lazy.array.max(), len(calls)) == (6, 1, 1)
    with pytest.raises(ValueError, match="read-only"):
        lazy.array[0] = 0


def test_the_oldest_derived_tensor_is_recomputed_once_memory_is_short(monkeypatch):
    monkeypatch.setattr(tensor, "MEMORY_BUDGET", 2 * 8 * LARGE)
    arrays, calls = [np.full(LARGE, float(each)) for each in range(3)], []
    oldest, *newer = (Tensor.derived(each, counting(each, calls), Derivation("")) for each in arrays)
    assert ([each.array[0] for each in newer], len(calls)) == ([1, 2], 0)
    assert (oldest.array[0], len(calls)) == (0, 1)


def test_a_long_chain_of_derivations_is_not_recomputed_from_its_start(monkeypatch):
    monkeypatch.setattr(tensor, "MEMORY_BUDGET", 0)
    made = [Tensor.of(np.zeros(LARGE))]
    for _ in range(600):
        last = made[-1]
        made.append(Tensor.derived(last.array + 1, lambda last=last: last.array + 1, Derivation("", last)))
    assert made[-2].array[0] == 599


@pytest.mark.parametrize("size", [2, 1000])
def test_digests_follow_the_bits(size):
    zeros = np.zeros(size, np.float32)
    assert Tensor.of(zeros).digest == Tensor.of(np.zeros(2 * size, np.float32)[::2]).digest
    assert Tensor.of(zeros).digest != Tensor.of(-zeros).digest


def test_digests_of_strings_follow_the_text():
    one, same, other = (Tensor.of(np.array(each, object)).digest for each in (["ab", "c"], ["ab", "c"], ["a", "bc"]))
    assert one == same != other
