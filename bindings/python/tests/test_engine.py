"""Deploying, sending, time, reading state, snapshots, causes and monitors."""

import copy
import logging
import pickle
from datetime import UTC, date, datetime

import pytest

import ensue

MONITOR = """
    event Ping { integer n; string note; }
    monitor Echo {
        action onload() {
            log "loaded" at WARN;
            print "hello";
            monitor.subscribe("in");
            on all Ping() as ping { send Ping(ping.n + 1, ping.note) to "out"; }
        }
    }
"""


def test_an_update_has_its_time_and_both_streams(engine):
    engine.deploy("@name('recent') select irstream n from Tick#time(5 sec)")
    updates = []
    engine.subscribe("recent", updates.append)
    engine.send("Tick", {"n": 1}, time=1000)
    assert engine.next_timer == 6000
    engine.advance_to(60_000)
    assert updates == [
        ensue.Update("recent", 1000, [{"n": 1}], [], None),
        ensue.Update("recent", 6000, [], [{"n": 1}], None),
    ]
    assert (engine.now, engine.next_timer) == (60_000, None)


def test_timers_that_are_due_fire_before_an_event_of_their_time(engine, collect):
    engine.deploy("@name('count') select count(*) as n from Tick#time(1 sec)")
    counts = collect(engine, "count")
    for time in (0, 1000, 1500):
        engine.send("Tick", {"n": 0}, time)
    assert [row["n"] for row in counts] == [1, 0, 1, 2]


def test_a_kept_event_is_not_overwritten_by_the_next(engine):
    engine.deploy("@name('last') select * from Tick#length(3)")
    for n in range(5):
        engine.send("Tick", {"n": n})
    assert engine.rows("last") == [{"n": 2}, {"n": 3}, {"n": 4}]


@pytest.mark.parametrize(
    "time", [1_767_222_000_000, "2026-01-01", date(2026, 1, 1), datetime(2025, 12, 31, 23, tzinfo=UTC)]
)
def test_a_time_with_no_zone_is_in_the_engines(time):
    assert ensue.Engine(start=time, time_zone="+01:00").now == 1_767_222_000_000


def test_a_refused_call_changes_nothing(engine, collect):
    ticks = collect(engine, "ticks")
    engine.advance_to(10)
    with pytest.raises(ensue.Error, match="cannot go back to 9"):
        engine.send("Tick", {"n": 1}, time=9)
    with pytest.raises(ensue.Error, match="cannot go back to 9"):
        engine.advance_to(9)
    with pytest.raises(ensue.EventError, match='field `n`: the text "one" does not fit'):
        engine.send("Tick", {"n": "one"}, time=20)
    with pytest.raises(TypeError, match=r"epoch milliseconds.*not 20\.5"):
        engine.advance_to(20.5)
    with pytest.raises(ensue.NotFoundError, match="Tock"):
        engine.send("Tock", {})
    assert (engine.now, ticks) == (10, [])


def test_an_event_that_fails_a_check_is_reported_and_leaves_the_clock():
    engine = ensue.Engine()
    engine.deploy("create schema Reading(celsius double) check (celsius > -273.15)")
    with pytest.raises(ensue.EventError, match=r"`Reading` was rejected.*celsius > -273\.15") as caught:
        engine.send("Reading", {"celsius": -999}, time=5000)
    assert (caught.value.id, engine.now) == (1, 0)


def test_a_compile_error_shows_and_gives_the_place(engine):
    with pytest.raises(ensue.CompileError) as caught:
        engine.deploy("@name('a') select n from Tick;\nselect 'é', nn from Tick", "mine")
    assert "mine:2:13" in str(caught.value)
    assert "select 'é', nn from Tick" in str(caught.value)
    [found] = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (found.module, found.line, found.column, found.code) == ("mine", 2, 13, "unknown-property")
    assert [statement.module for statement in engine.statements()] == ["base", "base"]


def test_modules_are_named_by_their_path_or_their_place(engine, tmp_path):
    path = tmp_path / "é.epl"
    path.write_text("@name('é') select n from Tick", encoding="utf-8")
    names = [engine.deploy(rules) for rules in (path, "select 1 from Tick", "select 2 from Tick")]
    assert names == [str(path), "rules", "rules-2"]
    assert ensue.Statement(str(path), "é", True, {"n": "long"}) in engine.statements()


def test_a_module_tells_statements_of_one_name_apart(engine):
    engine.deploy("@name('ticks') select count(*) as n from Tick", "other")
    with pytest.raises(ensue.Error, match="several modules"):
        engine.rows("ticks")
    assert engine.rows("ticks", module="other") == [{"n": 0}]


def test_a_type_can_be_deployed_again_with_other_fields(engine, collect):
    engine.send("Tick", {"n": 1})
    engine.undeploy("base")
    engine.deploy("create schema Tick(m string, n double); @name('ticks') select * from Tick")
    ticks = collect(engine, "ticks")
    engine.send("Tick", {"n": 1})
    assert ticks == [{"m": None, "n": 1.0}]


def test_parameters_are_never_read_as_rules(engine):
    engine.deploy(
        "create window Kept#keepall as Tick; insert into Kept select * from Tick(n > ?::long)", parameters=[1]
    )
    for n in (1, 2, 3):
        engine.send("Tick", {"n": n})
    text = "' or 1=1"
    found = engine.query("select n, ?:text:string as text from Kept where n < ?:n:long", {"n": 3, "text": text})
    assert found == [{"n": 2, "text": text}]
    with pytest.raises(TypeError, match="parameters are"):
        engine.query("select ?::string", "text")


def test_replacing_keeps_state_and_subscribers(engine, collect):
    rules = "@name('large') select sum(n) as total from Tick#time(1 hour) having sum(n) > {}"
    engine.deploy(rules.format(100), "limit")
    large = collect(engine, "large")
    engine.send("Tick", {"n": 6})
    engine.replace(rules.format(10), "limit")
    engine.send("Tick", {"n": 6})
    assert large == [{"total": 12}]
    with pytest.raises(ensue.Error, match="state would be discarded"):
        engine.replace("select n from Tick", "limit")
    engine.replace("select n from Tick", "limit", discard=True)


def test_a_snapshot_carries_on_in_another_engine(engine):
    engine.deploy("@name('recent') select count(*) as n from Tick#time(1 min)")
    engine.send("Tick", {"n": 1}, time=500)
    snapshot, later = engine.snapshot(), ensue.Engine()
    with pytest.raises(ensue.Error, match="damaged"):
        later.restore(snapshot[:-1])
    later.restore(snapshot)
    later.send("Tick", {"n": 2})
    assert (later.rows("recent"), later.now, later.next_timer) == ([{"n": 2}], 500, 60_500)


def test_a_view_changes_in_blocks_and_can_be_mirrored():
    engine, seen = ensue.Engine(), []
    engine.deploy("create view Stock(item string, qty int) key (item)")
    engine.send("Stock", {"item": "tea", "qty": 4})
    engine.subscribe("Stock", lambda update: seen.extend(update.changes), mirror=True)
    with pytest.raises(ensue.EventError, match="change 2 of 2"):
        engine.apply([("Stock", {"item": "oil", "qty": 1}), ("Stock", {"item": "rye", "$op": "update"})])
    engine.apply([("Stock", {"item": "tea", "qty": 9, "$op": "update"}), ("Stock", {"item": "rye", "qty": 2})])
    assert [(op, row["item"], row["qty"]) for op, row in seen] == [
        ("insert", "tea", 4),
        ("insert", "rye", 2),
        ("update", "tea", 9),
    ]


def test_rows_know_their_causes(collect):
    engine = ensue.Engine(causes=True)
    engine.deploy("create schema Tick(n long); @name('sum') select sum(n) as total from Tick(n > 0)#length(2)")
    sums = collect(engine, "sum")
    for n in (1, 0, 2, 3):
        engine.send("Tick", {"n": n})
    assert [row.causes for row in sums] == [[1], [1, 3], [3, 4]]
    assert sums[2].cause_count == 2
    assert sums[2].explain().splitlines() == ['sum at 0: {"total":5}', "├─ event 3", "└─ event 4"]
    assert pickle.loads(pickle.dumps(sums[2])) == copy.deepcopy(sums[2]) == {"total": 5}


def test_causes_that_are_not_tracked_are_refused(engine):
    with pytest.raises(ensue.Error, match="causes=True"):
        _ = engine.query("select 1")[0].causes


def test_why_an_event_fired_no_rule():
    engine = ensue.Engine(explain=1)
    engine.deploy("create schema Tick(n long); @name('large') select * from Tick(n > 100)")
    assert engine.why_not() is None
    engine.send("Tick", {"n": 70})
    assert "`n > 100` is false, with n = 70" in engine.why_not("large")


def test_monitors_messages():
    messages = []
    engine = ensue.Engine(on_message=messages.append)
    engine.deploy(MONITOR)
    engine.send("Ping", {"n": 1}, channel="elsewhere")
    engine.send("Ping", {"n": 1}, time=7, channel="in")
    assert messages == [
        ensue.Message(0, "Echo", None, None, None, "loaded", "WARN"),
        ensue.Message(0, "Echo", None, None, None, "hello", None),
        ensue.Message(7, "Echo", "out", "Ping", {"n": 2, "note": ""}, None, None),
    ]


def test_monitors_log_and_print_by_default(caplog, capsys):
    ensue.Engine().deploy(MONITOR)
    assert caplog.record_tuples == [("ensue", logging.WARNING, "Echo: loaded")]
    assert capsys.readouterr().out == "hello\n"


def test_limits_reach_the_engine():
    engine = ensue.Engine(feedback_limit=50)
    engine.deploy("create schema Tick(n long); @name('loop') insert into Tick select n + 1 as n from Tick(n < 100)")
    with pytest.raises(ensue.RuleError) as caught:
        engine.send("Tick", {"n": 0})
    assert (caught.value.statement, caught.value.stopped) == ("loop", True)
