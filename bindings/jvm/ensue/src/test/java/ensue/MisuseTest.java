package ensue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class MisuseTest extends WithEngine {
    private static final Deposit ONE = new Deposit("ann", 1);
    private static final String COUNT = "@name('out') select count(*) as n from Deposit";

    /** One call of each kind that reaches the native engine. */
    private List<Executable> calls() {
        Sender<Deposit> deposits = engine.sender(Deposit.class);
        Batch batch = engine.batch().add(deposits, ONE);
        Source source = engine.openSource("feed");
        return List.of(
                () -> deposits.send(ONE),
                batch::send,
                () -> source.receive(0, deposits, ONE),
                () -> engine.advanceTo(1),
                () -> engine.undeploy("rules"),
                () -> engine.subscribe("out", update -> {}),
                () -> engine.onMessage(message -> {}),
                () -> engine.registerFunction("same", int.class, int.class, n -> n),
                () -> engine.restore(new byte[0]),
                engine::snapshot);
    }

    @Test
    void aClosedEngineRefusesEverythingAndItsRowsLiveOn() {
        List<Row> rows = watch(COUNT);
        engine.send(ONE);
        Subscription subscription = engine.subscribe("out", update -> {});
        List<Executable> calls = calls();
        engine.close();
        calls.forEach(call -> assertSays("closed", assertThrows(IllegalStateException.class, call)));
        assertFalse(subscription.isActive());
        subscription.close();
        engine.close();
        assertEquals(List.of(1L), column(rows, "n"));
    }

    @Test
    void listenersAndFunctionsCannotCallTheirEngine() {
        List<Executable> calls = new ArrayList<>(calls());
        calls.add(engine::close);
        AtomicInteger refused = new AtomicInteger();
        Runnable tryAll = () -> calls.forEach(call -> {
            assertSays("its own listener", assertThrows(IllegalStateException.class, call));
            refused.incrementAndGet();
        });
        engine.registerFunction("meddle", int.class, int.class, n -> {
            tryAll.run();
            return n;
        });
        List<Row> rows = watch("@name('out') select meddle(amount) as n from Deposit");
        engine.subscribe("out", update -> tryAll.run());
        engine.send(ONE);
        assertEquals(2 * calls.size(), refused.get());
        assertEquals(List.of(1), column(rows, "n"));

        engine.subscribe("out", update -> engine.send(ONE));
        assertInstanceOf(
                IllegalStateException.class,
                assertThrows(CallbackException.class, () -> engine.send(ONE)).getCause());
    }

    @Test
    void aGetterCannotCallTheEngineAndItsExceptionPassesThrough() {
        record Meddler(Engine engine, String account) {
            @Override
            public String account() {
                engine.close();
                return account;
            }
        }
        engine.deploy("named", "create schema Named(account string)");
        assertThrows(IllegalStateException.class, () -> engine.send("Named", new Meddler(engine, "ann")));
        assertEquals(0, engine.accounts().received());
    }

    @Test
    void listenersAndFunctionsMayCallAnotherEngine() {
        try (Engine other = new Engine()) {
            other.registerFunction("twice", int.class, int.class, n -> 2 * n);
            engine.registerFunction(
                    "ask",
                    int.class,
                    int.class,
                    n -> other.query("select twice(?::int) as n", Parameters.of(n))
                            .get(0)
                            .get("n", int.class));
            List<Row> rows = watch("@name('out') select ask(amount) + ask(amount + 1) as n from Deposit");
            engine.send(ONE);
            assertEquals(List.of(6), column(rows, "n"));
        }
    }

    @Test
    void aListenersExceptionsReachTheSenderAndCostNoOtherListenerARow() {
        engine.deploy("rules", COUNT);
        engine.subscribe("out", update -> {
            throw new UnsupportedOperationException(
                    "row " + update.inserted().get(0).get(0));
        });
        List<Row> rows = new ArrayList<>();
        engine.subscribe("out", update -> rows.addAll(update.inserted()));
        Sender<Deposit> deposits = engine.sender(Deposit.class);
        Batch batch = engine.batch();
        IntStream.range(0, 5000).forEach(n -> batch.add(deposits, ONE));

        CallbackException thrown = assertThrows(CallbackException.class, batch::send);
        assertEquals(
                List.of("row 1", "row 2"),
                List.of(thrown.getCause().getMessage(), thrown.getSuppressed()[0].getMessage()));
        assertEquals(List.of(5000L, 5000), List.of(thrown.count(), rows.size()));
        engine.advanceTo(1);
    }

    @Test
    void anErrorIsThrownAsItIs() {
        engine.registerFunction("endless", int.class, int.class, MisuseTest::endless);
        List<Row> rows =
                watch("@name('out') select case when amount > 1 then endless(amount) else 0 end as n from Deposit");
        assertThrows(StackOverflowError.class, () -> engine.send(new Deposit("ann", 2)));
        engine.send(ONE);
        assertEquals(List.of(0), column(rows, "n"));
    }

    private static int endless(int n) {
        return endless(n + 1) + 1;
    }

    @Test
    void aListenerMayEndItsSubscriptionAndFillAnotherBatch() {
        List<Row> rows = watch(COUNT);
        Sender<Deposit> deposits = engine.sender(Deposit.class);
        Batch batch = engine.batch().add(deposits, ONE).add(deposits, ONE);
        Batch next = engine.batch();
        List<Subscription> own = new ArrayList<>();
        own.add(engine.subscribe("out", update -> {
            assertThrows(IllegalStateException.class, () -> batch.add(deposits, ONE));
            next.add(deposits, ONE);
            own.get(0).close();
        }));
        batch.send();
        next.send();
        assertEquals(List.of(1L, 2L, 3L), column(rows, "n"));
    }

    @Test
    void aBatchKeepsToItsThreadAndItsEngine() {
        Sender<Deposit> deposits = engine.sender(Deposit.class);
        Batch batch = engine.batch();
        var elsewhere = CompletableFuture.runAsync(() -> batch.add(deposits, ONE), task -> new Thread(task).start());
        assertInstanceOf(
                IllegalStateException.class,
                assertThrows(ExecutionException.class, elsewhere::get).getCause());
        try (Engine other = new Engine()) {
            assertThrows(IllegalArgumentException.class, () -> other.batch().add(deposits, ONE));
        }
    }

    @Test
    void threadsTakeTurnsUntilOneCloses() throws Exception {
        engine.registerFunction("same", long.class, long.class, n -> n);
        List<Row> rows = watch("@name('out') select same(count(*)) as n from Deposit");
        CountDownLatch busy = new CountDownLatch(4);
        Callable<Integer> sendUntilClosed = () -> {
            for (int sent = 0; ; sent++) {
                try {
                    engine.send(ONE);
                } catch (IllegalStateException closed) {
                    assertSays("closed", closed);
                    return sent;
                }
                if (sent == 500) {
                    busy.countDown();
                }
            }
        };
        List<FutureTask<Integer>> tasks = IntStream.range(0, 4)
                .mapToObj(n -> new FutureTask<>(sendUntilClosed))
                .toList();
        tasks.forEach(task -> new Thread(task).start());
        busy.await();
        engine.close();
        int sent = 0;
        for (FutureTask<Integer> task : tasks) {
            sent += task.get();
        }
        assertEquals(IntStream.rangeClosed(1, sent).asLongStream().boxed().toList(), column(rows, "n"));
    }

    @Test
    void theDeepestRulesRunOnAThreadWithASmallStack() throws Exception {
        String deep = "Math.abs(1 + ".repeat(30) + "amount" + " + 1".repeat(150) + ")".repeat(30);
        FutureTask<List<Row>> task = new FutureTask<>(() -> {
            List<Row> rows = watch("@name('out') select " + deep + " as n from Deposit");
            engine.send(ONE);
            assertThrows(RulesException.class, () -> engine.query("select " + "(".repeat(100_000)));
            return rows;
        });
        new Thread(null, task, "small", 192 << 10).start();
        assertEquals(List.of(181), column(task.get(), "n"));
    }

    /** At some depth the stack ends in Java, at another in the call, and at a third in the call back. */
    @Test
    void runningOutOfStackInACallIsAnException() {
        engine.registerFunction("same", int.class, int.class, n -> n);
        List<Row> rows = watch("@name('out') select same(amount) from Deposit");
        Sender<Deposit> deposits = engine.sender(Deposit.class);
        deposits.send(ONE);
        assertThrows(StackOverflowError.class, () -> sendDeeperAndDeeper(deposits));
        int before = rows.size();
        try {
            deposits.send(ONE);
            assertEquals(before + 1, rows.size());
        } catch (IllegalStateException cutShort) {
            assertInstanceOf(StackOverflowError.class, cutShort.getCause());
        }
    }

    private static void sendDeeperAndDeeper(Sender<Deposit> deposits) {
        deposits.send(ONE);
        sendDeeperAndDeeper(deposits);
    }

    @Test
    void longOutputIsHandedOverWhileTheCallGoesOn() {
        engine.deploy(
                "rules", "@name('out') select current_timestamp as t from pattern [every timer:interval(1 msec)]");
        AtomicLong last = new AtomicLong();
        engine.subscribe(
                "out",
                update -> assertEquals(
                        last.incrementAndGet(), update.inserted().get(0).get("t")));
        engine.advanceTo(20_000);
        assertEquals(20_000, last.get());
    }

    @Test
    void aSenderKeepsItsEngineAliveAndAForgottenOneIsCollected() throws InterruptedException {
        Engine forgotten = new Engine();
        forgotten.deploy("rules", Schemas.of(Deposit.class) + COUNT);
        AtomicInteger updates = new AtomicInteger();
        forgotten.subscribe("out", update -> updates.incrementAndGet());
        Sender<Deposit> deposits = forgotten.sender(Deposit.class);
        WeakReference<Link> link = new WeakReference<>(deposits.link);
        forgotten = null;
        System.gc();
        deposits.send(ONE);
        assertEquals(1, updates.get());
        deposits = null;
        for (int tries = 0; tries < 100 && link.get() != null; tries++) {
            System.gc();
            Thread.sleep(10);
        }
        assertNull(link.get());
    }
}
