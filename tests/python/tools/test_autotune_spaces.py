import itertools
import math
import random
from collections import Counter
from functools import partial, wraps

import numpy as np
import pytest

from loopwright.autotune import TP, Interval, Set
from loopwright.autotune._lifting import lift
from loopwright.autotune.search_space import SearchSpace, SearchSpaceError

space = partial(SearchSpace, verbosity=0)


def rows(configurations):
    return sorted(tuple(sorted(configuration.items())) for configuration in configurations)


@pytest.mark.parametrize(
    ("interval", "values"),
    [
        (Interval(1, 4), [1, 2, 3, 4]),
        (Interval(7, 0, -3), [7, 4, 1]),
        (Interval(1, 3.5), [1, 2, 3]),
        (Interval(1, 2, 0.5), [1.0, 1.5, 2.0]),
        (Interval(0, 0.3, 0.1), [0.0, 0.1, 0.2]),
        (Interval(np.int32(1), np.int64(5), np.uint8(2)), [1, 3, 5]),
        (Interval(1, 3, generator=lambda i: 2**i), [2, 4, 8]),
        (Interval(1, 3, lambda i: 2**i), [2, 4, 8]),
        (Interval(2**64, 2**64 + 1), [2**64, 2**64 + 1]),
    ],
)
def test_intervals(interval, values):
    assert repr(list(interval)) == repr(values)
    assert interval.num_values() == len(values)
    assert repr([configuration["A"] for configuration in space(TP("A", interval))]) == repr(values)


def test_a_set_gives_back_the_users_own_objects():
    objects = [None, [1, 2], math.sin, 2**70, math.nan, np.float32(0.1), object()]
    seen = []
    made = space(TP("A", Set(*objects), lambda A: seen.append(A) or A is not None))
    assert {id(value) for value in seen} == {id(value) for value in objects}
    assert [id(configuration["A"]) for configuration in made] == [id(value) for value in objects[1:]]
    assert [made.get_index(configuration) for configuration in made] == list(range(6))


def test_numpy_values_work_in_expressions_and_repeats_count_once():
    made = space(TP("A", Set(*np.array([1, 2, 2, 4], np.int16)), "A > 1"))
    assert [(type(found["A"]), found["A"]) for found in made] == [(np.int16, 2), (np.int16, 4)]


def test_any_callable_is_a_constraint():
    def logged(function):
        return wraps(function)(lambda **named: function(**named))

    class Below:
        def __call__(self, B, A):
            return A < B

    constraints = [
        Below(),
        logged(lambda A, B: A + B != 5),
        partial(lambda limit, B: limit >= B, 4),
        lambda *, B, banned=2: banned != B,
        "A + B != 7",
    ]
    made = space(TP("B", Interval(1, 5), constraints), TP("A", Interval(1, 5)))
    assert list(made) == [{"A": 1, "B": 3}, {"A": 2, "B": 4}]
    assert made.tp_names == ("B", "A")


def random_number(draw, names, depth):
    if depth == 0 or draw.random() < 0.3:
        return draw.choice([*names, *names, "N", "2", "3", "1.5", "-4"])
    left, right = random_number(draw, names, depth - 1), random_number(draw, names, depth - 1)
    symbol = draw.choice(["+", "-", "*", "/", "//", "%"])
    return f"({left} {symbol} {right if symbol in '+-*' else draw.choice([*names, '3', '-2', '0.5'])})"


def random_condition(draw, names, depth):
    number = partial(random_number, draw, names, 2)
    if depth == 0 or draw.random() < 0.3:
        comparison = draw.choice(["==", "!=", "<", "<=", ">", ">="])
        divides = f"{number()} % {draw.choice(names)}"
        shapes = [f"{number()} {comparison} {number()}", f"{number()} < {number()} <= {number()}"]
        return draw.choice([*shapes, divides, f"{divides} == 0"])
    a, b = random_condition(draw, names, depth - 1), random_condition(draw, names, depth - 1)
    return draw.choice([f"({a}) and ({b})", f"({a}) or ({b})", f"not ({a})", f"(({a}) or ({b})) == True"])


@pytest.mark.parametrize("seed", range(4))
def test_random_spaces_agree_with_brute_force_however_they_are_written(seed, monkeypatch):
    monkeypatch.setattr("loopwright.autotune._generation.FEWEST_CALLS_TO_LIFT", 0)
    draw, lifted = random.Random(seed), 0
    for _ in range(100):
        names = list("ABCD")[: draw.randint(1, 4)]
        ranges = {
            name: draw.choice([Interval(1, draw.randint(1, 8)), Interval(-1, -5, -2), Set(4, 0.5, 3, 6)])
            for name in names
        }
        scope = {"N": draw.choice([12, np.int32(12), 12.0])}
        texts = {
            name: random_condition(draw, names[: i + 1], 2) for i, name in enumerate(names) if i % 2 == 0
        }
        functions = {
            name: eval(f"lambda {', '.join(names[: names.index(name) + 1])}: {text}", scope)
            for name, text in texts.items()
        }
        expected = rows(
            dict(zip(names, values, strict=True))
            for values in itertools.product(*ranges.values())
            if all(function(*values[: names.index(name) + 1]) for name, function in functions.items())
        )
        lifted += lift(functions["A"], {"A": (min(ranges["A"]), max(ranges["A"]))}) is not None
        called = {name: partial(function) for name, function in functions.items()}
        strings = {name: text.replace("N", str(scope["N"])) for name, text in texts.items()}
        for constraints in functions, called, strings:
            tps = [TP(name, ranges[name], constraints.get(name)) for name in draw.sample(names, len(names))]
            if expected:
                assert rows(space(*tps)) == expected, texts
            else:
                with pytest.raises(SearchSpaceError, match="empty"):
                    space(*tps)
    assert lifted > 50


def test_plain_arithmetic_is_not_called_for_each_value():
    n = 2**40
    made = space(
        TP("WPT", Interval(1, n), lambda WPT: n % WPT == 0),
        TP("LS", Interval(1, n), lambda WPT, LS: (n / WPT) % LS == 0),
    )
    assert (made.constrained_size, made.unconstrained_size) == (41 * 42 // 2, 2**80)


def test_arithmetic_keeps_pythons_meaning():
    big = 2**62
    assert list(space(TP("A", Interval(1, 2000), lambda A: A * big * big % 1999 == 0))) == [{"A": 1999}]
    with pytest.raises(ZeroDivisionError):
        space(TP("A", Interval(0, 2000), lambda A: 8 % A == 0))


def test_a_space_past_64_bits():
    made = space(*(TP(f"X{i}", Interval(1, 1000), f"X{i} % 10 == 0") for i in range(15)))
    assert made.constrained_size == 100**15
    assert made.get_configuration(100**15 - 1) == {f"X{i}": 1000 for i in range(15)}
    for index in 0, 2**64, 10**29 + 7:
        assert made.get_index(made.get_configuration(index)) == index
    draw = random.Random(0)
    assert 430 < np.mean([made.sample(draw)["X0"] for _ in range(400)]) < 580


def test_sampling_coordinates_and_neighbours():
    made = space(TP("A", Interval(1, 4)), TP("B", Interval(1, 4), "B <= A"))
    draw = random.Random(1)
    counts = Counter(made.get_index(made.sample(draw)) for _ in range(2000))
    assert all(150 < counts[index] < 250 for index in range(10))
    assert all(made.get_configuration(made.get_coordinates(found)) == found for found in made)
    assert {"A": 1, "B": 1} in made.neighbours({"A": 2, "B": 1})
    assert {"A": 1, "B": 2} not in made
    for outside in 10, -1, (0.0, 1.0), (0.5,):
        with pytest.raises(ValueError, match=r"index|coordinates"):
            made.get_configuration(outside)


ONE = Set(1, 2)


@pytest.mark.parametrize(
    ("tps", "message"),
    [
        ([TP("A", ONE, lambda A, B: 1), TP("B", ONE, lambda A, B: 1)], "cycle, A needs B needs A"),
        ([TP("A", ONE, lambda A, C: 1)], "unknown name C"),
        ([TP("A", ONE, "A < C")], "'C', which is not a parameter"),
        ([TP("A", ONE), TP("B", ONE, lambda A: 1)], "must take B itself"),
        ([TP("A", ONE), TP("A", ONE)], "duplicate tuning parameter A"),
        ([TP("A", Interval(5, 1))], "range of A has no values"),
        ([TP("A", Interval(1, 5000), [lambda A: A > 0, lambda A: A < 0])], "empty.*'lambda A: A < 0'"),
        (
            [TP("A", ONE, lambda A: (A > 7) or math.isnan(A))],
            r"empty.*'lambda A: \(A > 7\) or math.isnan\(A\)'",
        ),
        ([TP("A", ONE, "A == 3")], "empty.*A == 3"),
        ([TP("A", Set(None, 1), "A == 1")], "write this constraint as a function"),
        ([TP("A", Interval(1, 10**12, lambda i: i))], "limit"),
        ([TP("A", Interval(1, 10**15), lambda A: math.isqrt(A) > 2)], "too large"),
    ],
)
def test_faults_are_named(tps, message):
    with pytest.raises(ValueError, match=message):
        space(*tps)
