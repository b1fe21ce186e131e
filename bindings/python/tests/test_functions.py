"""Python's functions in rules."""

from typing import Any

import polars as pl
import pytest

import ensue


def half(n: int) -> int:
    if n % 2:
        raise ValueError(f"{n} is odd")
    return n // 2


def test_annotations_give_the_types(engine):
    @engine.register
    def describe(price: float, tags: list[str], anything: Any) -> "list[str]":
        return [repr(price), *tags, repr(anything)]

    assert engine.query("select describe(2, {'a'}, null) as d") == [{"d": ["2.0", "a", "None"]}]
    with pytest.raises(ensue.CompileError):
        engine.query("select describe('two', {'a'}, 1)")


def test_null_is_passed_only_where_none_is_allowed(engine, collect):
    def is_missing(n: int | None) -> bool:
        return n is None

    engine.register(half)
    engine.register(is_missing, "lacks")
    engine.deploy("@name('both') select half(n) as half, lacks(n) as lacks from Tick")
    both = collect(engine, "both")
    engine.send("Tick", {})
    engine.send("Tick", {"n": 4})
    assert both == [{"half": None, "lacks": True}, {"half": 2, "lacks": False}]


def test_what_rules_cannot_call_is_refused(engine):
    def bare(n): ...
    def many(*n: int) -> int: ...
    def odd(n: set[int]) -> int: ...
    async def later() -> int: ...

    for function, why in [
        (bare, "annotation"),
        (many, "fixed"),
        (odd, "no type"),
        (later, "async"),
        (lambda: 1, "name"),
    ]:
        with pytest.raises(TypeError, match=why):
            engine.register(function)


@pytest.mark.parametrize(
    "rule",
    [
        "select half(n) from Tick",
        "select * from Tick(half(n) > 0)",
        "select sum(half(n)) from Tick#length(2)",
        "select count(*) from Tick group by half(n)",
        "select * from pattern [every a=Tick(half(n) > 0)]",
        "select half(3) from Tick",
    ],
)
def test_an_exception_is_the_cause_of_the_rules_failure(engine, collect, rule):
    engine.register(half)
    engine.deploy(f"@name('halves') {rule}", "mine")
    ticks = collect(engine, "ticks")
    with pytest.raises(ensue.RuleError, match="`half` raised ValueError: 3 is odd") as caught:
        engine.send("Tick", {"n": 3}, time=8)
    assert (caught.value.module, caught.value.statement, caught.value.time) == ("mine", "halves", 8)
    assert isinstance(caught.value.__cause__, ValueError)
    assert ticks == [{"n": 3}]


def test_an_exception_in_a_query_or_a_check_is_a_cause_too(engine):
    engine.register(half)
    with pytest.raises(ensue.Error) as caught:
        engine.query("select half(3)")
    assert isinstance(caught.value.__cause__, ValueError)
    engine.deploy("create check on Tick (half(n) > 0)")
    with pytest.raises(ensue.EventError, match="3 is odd"):
        engine.send("Tick", {"n": 3})


def test_a_result_of_the_wrong_type_is_a_failure():
    def wrong() -> int:
        return "text"

    failures = []
    engine = ensue.Engine(on_failure=failures.append)
    engine.register(wrong)
    engine.deploy("create schema Tick(); select wrong() from Tick")
    engine.send("Tick", {})
    assert ["does not fit the type long" in str(failure) for failure in failures] == [True]


def test_a_function_cannot_call_its_engine(engine, collect):
    @engine.register
    def meddle(n: int) -> int:
        engine.send("Tick", {"n": n + 1})
        return n

    module, ticks = engine.deploy("select meddle(n) from Tick"), collect(engine, "ticks")
    with pytest.raises(ensue.RuleError) as caught:
        engine.send("Tick", {"n": 1})
    assert isinstance(caught.value.__cause__, ensue.BusyError)
    engine.undeploy(module)
    engine.send("Tick", {"n": 5})
    assert ticks == [{"n": 1}, {"n": 5}]


def test_an_exit_from_a_function_is_not_wrapped(engine):
    @engine.register
    def leave(n: int) -> int:
        raise SystemExit(n)

    engine.deploy("select leave(n) from Tick")
    with pytest.raises(SystemExit):
        engine.send("Tick", {"n": 1})
    with pytest.raises(SystemExit):
        ensue.run("select leave(n) from Tick", pl.DataFrame({"n": [1]}), functions=[leave], on_failure=print)


def test_functions_over_frames():
    rules = "@name('halves') select halve(n) as half from Tick"
    assert ensue.run(rules, pl.DataFrame({"n": [2, 8]}), functions={"halve": half})["halves"]["half"].to_list() == [
        1,
        4,
    ]
    with pytest.raises(ensue.RuleError) as caught:
        ensue.run(rules, pl.DataFrame({"n": [2, 3]}), functions={"halve": half})
    assert caught.value.__cause__.args == ("3 is odd",)


def test_a_snapshot_needs_its_functions(engine):
    engine.register(half)
    engine.deploy("@name('sum') select sum(half(n)) as total from Tick")
    engine.send("Tick", {"n": 4})
    later = ensue.Engine()
    with pytest.raises(ensue.CompileError, match="half"):
        later.restore(engine.snapshot())
    later.register(half)
    later.restore(engine.snapshot())
    later.send("Tick", {"n": 6})
    assert later.rows("sum") == [{"total": 5}]
