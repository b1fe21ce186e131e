"""What subscribers, threads and signals can do in the middle of a call."""

import gc
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import ensue


def test_a_subscriber_can_send_without_nesting(engine):
    seen = []

    def count_down(update):
        n = update.inserted[0]["n"]
        if n:
            engine.send("Tick", {"n": n - 1})
        seen.append(n)

    engine.subscribe("ticks", count_down)
    engine.send("Tick", {"n": 5000})
    assert seen == list(range(5000, -1, -1))


def test_a_subscriber_finds_the_clock_at_its_rows_time(engine):
    engine.deploy("@name('beat') select * from pattern [every timer:interval(1 sec)]")
    times = []
    engine.subscribe("beat", lambda update: times.append((update.time, engine.now)))
    engine.advance_to(2500)
    engine.send("Tick", {}, time=3500)
    assert times == [(1000, 1000), (2000, 2000), (3000, 3000)]


def test_a_subscriber_can_take_the_rules_away(engine):
    engine.deploy("@name('beat') select * from pattern [every timer:interval(1 sec)]", "beat")
    engine.subscribe("beat", lambda _: (engine.undeploy("beat"), engine.undeploy("base"), engine.advance_to(9000)))
    with pytest.raises(ensue.NotFoundError, match="Tick"):
        engine.send("Tick", {}, time=5000)
    assert (engine.statements(), engine.now) == ([], 9000)


def test_a_subscriber_can_unsubscribe_another(engine):
    seen = []
    engine.subscribe("ticks", lambda _: engine.unsubscribe(second))
    second = engine.subscribe("ticks", seen.append)
    engine.send("Tick", {})
    engine.send("Tick", {})
    assert seen == []


def test_another_engines_subscription_means_nothing(engine, collect):
    other = ensue.Engine()
    other.restore(engine.snapshot())
    foreign, ticks = other.subscribe("ticks", print), collect(engine, "ticks")
    engine.unsubscribe(foreign)
    engine.send("Tick", {"n": 1})
    assert ticks == [{"n": 1}]


def test_every_subscriber_is_called_and_no_exception_is_lost(engine, collect):
    engine.subscribe("ticks", lambda _: 1 / 0)
    for _ in range(12):
        engine.subscribe("ticks", lambda _: {}["key"])
    ticks = collect(engine, "ticks")
    with pytest.raises(ZeroDivisionError) as caught:
        engine.send("Tick", {"n": 1})
    assert ticks == [{"n": 1}]
    assert ["KeyError" in note for note in caught.value.__notes__] == [True] * 10 + [False]
    assert caught.value.__notes__[-1] == "And 2 more."


def test_rows_that_an_interruption_held_up_come_with_the_next_call(engine, collect):
    def interrupt(_):
        engine.unsubscribe(subscription)
        raise KeyboardInterrupt

    subscription, ticks = engine.subscribe("ticks", interrupt), collect(engine, "ticks")
    with pytest.raises(KeyboardInterrupt):
        engine.send("Tick", {"n": 1})
    assert ticks == []
    engine.send("Tick", {"n": 2})
    assert ticks == [{"n": 1}, {"n": 2}]


def test_what_cannot_be_a_subscriber_is_refused(engine):
    async def later(_): ...

    for subscriber, why in [(later, "async"), ([], "not callable")]:
        with pytest.raises(TypeError, match=why):
            engine.subscribe("ticks", subscriber)


def test_subscribers_are_freed_with_their_statement(engine):
    def subscriber(_): ...

    engine.subscribe("ticks", subscriber)
    alive = weakref.ref(subscriber)
    del subscriber
    engine.undeploy("base")
    assert alive() is None


def test_an_engine_that_its_callbacks_hold_is_collected():
    def make():
        def itself() -> int:
            return id(engine)

        engine = ensue.Engine(on_message=lambda _: engine, on_failure=lambda _: engine)
        engine.register(itself)
        engine.deploy("create schema Tick(); @name('ticks') select itself() from Tick")
        engine.subscribe("ticks", engine.unsubscribe)
        return weakref.ref(engine)

    alive = make()
    gc.collect()
    assert alive() is None


def test_threads_take_turns_and_each_gets_its_own_rows(engine):
    @engine.register
    def slowly(n: int) -> int:
        time.sleep(0)
        return n

    engine.deploy("@name('count') select count(*) as total, slowly(n) as thread from Tick")
    seen = []
    engine.subscribe("count", lambda update: (time.sleep(0), seen.append((threading.get_ident(), update.inserted[0]))))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: engine.send("Tick", {"n": threading.get_ident()}), range(1000)))
    assert [row["total"] for _, row in seen] == list(range(1, 1001))
    assert all(thread == row["thread"] for thread, row in seen)


def test_waiting_for_a_thread_that_needs_the_engine_is_an_error_and_not_a_deadlock():
    engine = ensue.Engine(timeout=0.1)
    engine.deploy("create schema Tick(); @name('ticks') select * from Tick")
    with ThreadPoolExecutor(1) as pool:
        engine.subscribe("ticks", lambda _: pool.submit(engine.snapshot).result())
        with pytest.raises(ensue.BusyError, match=r"0\.1 seconds"):
            engine.send("Tick", {})
        assert pool.submit(engine.snapshot).result() == engine.snapshot()


BEAT = "select count(*) from pattern [every timer:interval(1 msec)] having count(*) < 0"
JOIN = "select count(*) from Tick#length(1000) a, Tick#length(1000) b where a.t * b.t % 7 = 9"


@pytest.mark.parametrize(
    "call",
    [
        f"engine.deploy({BEAT!r}); engine.advance_to(10**12)",
        f"ensue.run([SCHEMA, {BEAT!r}], pl.DataFrame({{'t': [0, 10**12]}}), time='t')",
        f"ensue.run([SCHEMA, {BEAT!r}], pl.DataFrame({{'t': [0]}}), time='t', until=10**12)",
        f"ensue.run([SCHEMA, {JOIN!r}], pl.DataFrame({{'t': range(1_000_000)}}))",
        "ensue.run('select nap(t) from Tick', pl.DataFrame({'t': range(1000)}), functions=[nap], on_failure=print)",
    ],
)
def test_ctrl_c_ends_a_long_call(call):
    # The alarm's handler says that the call is under way.
    program = f"""if True:
        import signal, sys, time, ensue, polars as pl
        SCHEMA, engine = "create schema Tick(t long)", ensue.Engine()
        def nap(t: int) -> int:
            time.sleep(1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, lambda *_: print("working", flush=True))
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            {call}
        except KeyboardInterrupt:
            sys.exit(42)
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as child:
        watchdog = threading.Timer(30, child.kill)
        watchdog.start()
        assert child.stdout.readline() == "working\n"
        child.send_signal(signal.SIGINT)
        assert child.wait() == 42
        watchdog.cancel()
