import itertools
import re

import numpy as np
import pytest

import loopwright as lw
from loopwright import _einsum

TYPES = ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]


def operand(random, shape, dtype="f4"):
    """Small whole numbers, so that every order of summing gives the same float."""
    return np.asarray(random.integers(0 if np.dtype(dtype).kind in "bu" else -3, 4, shape)).astype(dtype)


def assert_matches_numpy(subscripts, *operands):
    actual, expected = lw.einsum(subscripts, *operands), np.einsum(subscripts, *operands)
    np.testing.assert_array_equal(actual, expected, strict=True, err_msg=subscripts)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk->ik", [(37, 50), (50, 41)]),
        (" i j , j k -> k i ", [(3, 4), (4, 5)]),
        ("ba", [(3, 4)]),
        ("aB", [(3, 4)]),
        ("ii", [(5, 5)]),
        ("iji->ij", [(5, 2, 5)]),
        ("i,j", [(3,), (20,)]),
        ("ij,kl->", [(3, 4), (5, 6)]),
        ("", [()]),
        (",i,->i", [(), (4,), ()]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 6)]),
        ("i...i->...i", [(3, 2, 4, 3)]),
        ("e...,...->...e", [(3, 2), (4, 1)]),
        ("...i->i", [(3,)]),
        ("i->...i", [(3,)]),
        ("ij,jk", [(2, 1), (3, 4)]),
        ("ii,i->i", [(1, 1), (4,)]),
        ("ij,jk", [(2, 0), (0, 4)]),
        ("ij,jk", [(0, 3), (3, 4)]),
        ("ij,j", [(2, 1), (0,)]),
        ("ij,jk,kl,li", [(3, 4), (4, 5), (5, 6), (6, 3)]),
        ("bi,ioj,bj->bo", [(7, 4), (4, 9, 5), (7, 5)]),
        ("gdab,efgc->abcdef", [(3, 4, 2, 5), (2, 9, 3, 4)]),
    ],
)
def test_subscripts_mean_what_they_do_to_numpy(subscripts, shapes):
    random = np.random.default_rng(0)
    assert_matches_numpy(subscripts, *(operand(random, shape) for shape in shapes))


@pytest.mark.parametrize("seed", range(60))
def test_random_equations(seed):
    random = np.random.default_rng(seed)
    extents = dict(zip("abcDE", random.choice([1, 2, 3, 5, 9], 5), strict=True))
    terms = ["".join(random.choice(list(extents), random.integers(4))) for _ in range(random.integers(1, 5))]
    output = "".join(letter for letter in sorted(set("".join(terms)), reverse=True) if random.random() < 0.5)
    operands = [operand(random, [extents[letter] for letter in term], random.choice(TYPES)) for term in terms]
    assert_matches_numpy(",".join(terms) + random.choice(["", "->" + output]), *operands)


@pytest.mark.parametrize("dtype", TYPES)
def test_each_type_keeps_its_arithmetic(dtype):
    random = np.random.default_rng(0)
    a, b = (random.integers(100, size=(3, 20, 20)) * (random.random((3, 20, 20)) < 0.2)).astype(dtype)[:2]
    assert_matches_numpy("ij,jk", a, b)
    assert_matches_numpy("ij,jk,k", a, b, a[0])


def test_types_are_promoted_as_by_numpy():
    for types in itertools.combinations_with_replacement(TYPES, 3):
        text = lw.einsum_text(",,", *(np.ones((), dtype) for dtype in types))
        wanted = np.result_type(*types)
        name = "bool" if wanted.kind == "b" else f"{wanted.kind}{8 * wanted.itemsize}"
        working = "u8" if name == "bool" else name
        assert set(re.findall(r"(\w+)\(x", text) or re.findall(r": (\w+)", text)) == {working}, types


def test_lists_numbers_and_views_are_operands():
    assert_matches_numpy("i,", [1, 2, 3], 2.5)
    assert_matches_numpy("ij->j", np.arange(24.0).reshape(4, 6).T[::2])
    assert isinstance(lw.einsum("i,i", [1, 2], [3, 4]), np.integer)


def test_a_chain_is_contracted_through_its_small_intermediate():
    tall, wide = np.ones((1000, 2)), np.ones((2, 1000))
    assert "t0[j < 2, l < 2] = sum(k < 1000)" in lw.einsum_text("ij,jk,kl", tall, wide, tall)
    assert "t0[i < 2, k < 2] = sum(j < 1000)" in lw.einsum_text("ij,jk,kl", wide, tall, wide)


def test_kernels_are_reused_and_few_are_kept():
    _einsum.compiled.cache_clear()
    for size in range(1, _einsum.KEPT_KERNELS + 3):
        assert lw.einsum("i->", np.ones(size)) == size
        assert lw.einsum("i ->", np.zeros(size)) == 0
    info = _einsum.compiled.cache_info()
    assert (info.hits, info.currsize) == (_einsum.KEPT_KERNELS + 2, _einsum.KEPT_KERNELS)


@pytest.mark.parametrize(
    ("subscripts", "shapes", "message"),
    [
        ("ij,jk", [(2, 3)], "for 2 operands, not 1"),
        ("i", [], "for 1 operands, not 0"),
        ("ij", [(2,)], "operand 0 has the shape [2], but 2 subscripts"),
        ("i", [(2, 3)], "operand 0 has the shape [2, 3], but 1 subscripts"),
        ("ij,jk", [(2, 3), (4, 5)], "j has the extent 4 in operand 1, but 3"),
        ("...,...", [(2,), (3,)], "an axis of '...' has the extent 3"),
        ("ii", [(1, 3)], "repeats i with the extents 1 and 3"),
        ("i->j", [(2,)], "the output has j"),
        ("i->ii", [(2,)], "the output repeats i"),
        ("...i->i", [(2, 3)], "the output needs '...'"),
        ("...i...", [(2,)], "more than one '...'"),
        ("i1", [(2, 3)], 'cannot go on with "1"'),
        ("..i", [(2,)], 'cannot go on with "..i"'),
        ("i->i->i", [(2,)], 'cannot go on with "->i"'),
        ("i\n", [(2,)], r'cannot go on with "\n"'),
    ],
)
def test_what_numpy_refuses_is_refused(subscripts, shapes, message):
    operands = [np.ones(shape) for shape in shapes]
    with pytest.raises(ValueError, match=r"."):
        np.einsum(subscripts, *operands)
    with pytest.raises(lw.Error, match=re.escape(message)):
        lw.einsum(subscripts, *operands)


def test_limits_are_named():
    with pytest.raises(lw.Error, match="unsupported type complex128"):
        lw.einsum("i", [1j])
    with pytest.raises(lw.Error, match="limit of 64"):
        lw.einsum("," * 64, *[1.0] * 65)
    with pytest.raises(TypeError, match="subscripts must be a str"):
        lw.einsum(np.ones(2), [0])
