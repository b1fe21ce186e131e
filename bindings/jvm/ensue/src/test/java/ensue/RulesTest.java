package ensue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ensue.EnsueException.Kind;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RulesTest extends WithEngine {
    private static final String TOTAL = "@name('out') select sum(amount) as total from Deposit#time(1 min)";

    @Test
    void updatesHaveTheirTimeAndBothSides() {
        engine.deploy("rules", "@name('out') select irstream account from Deposit#time(10 sec)");
        List<String> seen = new ArrayList<>();
        engine.subscribe("out", update -> seen.add(update.time() + " " + update.inserted() + update.removed()));
        engine.sender(Deposit.class).sendAt(500, new Deposit("ann", 1));
        assertEquals(OptionalLong.of(10_500), engine.nextTimer());
        engine.advanceTo(60_000);
        assertEquals(List.of("500 [{account=ann}][]", "10500 [][{account=ann}]"), seen);
        assertEquals(60_000, engine.now());
        assertEquals(OptionalLong.empty(), engine.nextTimer());
        assertRefused(Kind.CLOCK_BACK, () -> engine.advanceTo(59_999));
    }

    @Test
    void aMistakeHasItsPlaceInTheJavaString() {
        String text = "// 😀 é\nselect amont from Deposit";
        RulesException refusal = assertThrows(RulesException.class, () -> engine.deploy("bad", text));
        Diagnostic mistake = refusal.diagnostics().get(0);
        assertEquals("amont", text.substring(mistake.start(), mistake.end()));
        assertEquals(List.of("bad", 2, "unknown-property"), List.of(mistake.module(), mistake.line(), mistake.code()));
        assertSays("^^^^^", refusal);
        assertEquals(Set.of("types"), engine.modules().keySet());
    }

    @Test
    void undeployingEndsSubscriptionsAndIsRefusedWhileInUse() {
        engine.deploy("rules", TOTAL);
        Subscription subscription = engine.subscribe("out", update -> {});
        assertRefused(Kind.ALREADY_DEPLOYED, () -> engine.deploy("rules", TOTAL));
        assertRefused(Kind.IN_USE, () -> engine.undeploy("types"));
        assertTrue(subscription.isActive());
        engine.undeploy("rules");
        assertFalse(subscription.isActive());
        assertRefused(Kind.UNKNOWN_MODULE, () -> engine.undeploy("rules"));
        assertRefused(Kind.UNKNOWN_STATEMENT, () -> engine.subscribe("out", update -> {}));

        List<Row> rows = watch(TOTAL);
        subscription.close();
        engine.send(new Deposit("ann", 3));
        assertEquals(List.of(3), column(rows, "total"));
    }

    @Test
    void statementsOfOneNameAreToldApartByModule() {
        engine.deploy("first", TOTAL);
        engine.deploy("second", "@name('out') select count(*) as deposits from Deposit");
        engine.send(new Deposit("ann", 7));
        assertRefused(Kind.AMBIGUOUS_STATEMENT, () -> engine.rows("out"));
        Statement last = engine.statements().get(2);
        assertEquals(List.of("second", Statement.Kind.SELECT), List.of(last.module(), last.kind()));
        assertEquals(
                List.of(new Schema.Field("deposits", "long")), last.schema().fields());
        assertEquals(List.of(1L), column(engine.rows(last), "deposits"));
    }

    @Test
    void replacingKeepsStateAndListenersUnlessToldToDiscard() {
        List<Row> rows = watch(TOTAL);
        engine.send(new Deposit("ann", 5));
        Replaced replaced = engine.replace("rules", TOTAL + " having sum(amount) > 6");
        assertEquals(
                Set.of(PartChange.Fate.KEPT),
                Set.copyOf(replaced.parts().stream().map(PartChange::fate).toList()));
        engine.send(new Deposit("ann", 2));

        String other = "@name('out') select sum(amount) as total from Deposit#length(3)";
        var refusal = assertThrows(WouldDiscardException.class, () -> engine.replace("rules", other));
        assertTrue(refusal.parts().stream().anyMatch(PartChange::discards));
        assertEquals(
                refusal.parts(),
                engine.replace("rules", other, ReplaceOption.DRY_RUN).parts());
        engine.send(new Deposit("ann", 1));
        engine.replace("rules", other, ReplaceOption.DISCARD);
        engine.send(new Deposit("ann", 1));
        assertEquals(List.of(5, 7, 8, 1), column(rows, "total"));
    }

    @Test
    void aSnapshotCarriesOnInAnotherEngine() {
        engine.deploy("rules", TOTAL);
        Sender<Deposit> deposits = engine.sender(Deposit.class);
        IntStream.range(0, 20_000).forEach(n -> deposits.sendAt(n, new Deposit("account " + n, 1)));
        byte[] snapshot = engine.snapshot();
        try (Engine later = new Engine()) {
            assertRefused(Kind.SNAPSHOT, () -> later.restore(Arrays.copyOf(snapshot, snapshot.length - 1)));
            later.restore(snapshot);
            later.advanceTo(60_000 + 4_999);
            assertEquals(List.of(15_000), column(later.rows("out"), "total"));
        }

        Subscription subscription = engine.subscribe("out", update -> {});
        deposits.send(new Deposit("ann", 100));
        engine.restore(snapshot);
        assertFalse(subscription.isActive());
        deposits.send(new Deposit("ann", 1));
        assertEquals(List.of(20_001), column(engine.rows("out"), "total"));
    }

    @Test
    void parametersAreValuesAndNeverText() {
        String rules =
                "create window Kept#keepall as Deposit; insert into Kept select * from Deposit(amount > ?:least:int)";
        engine.deploy("rules", rules, Parameters.byName(Map.of("least", 10)));
        String odd = "x' or 'a' = 'a";
        List.of(new Deposit(odd, 11), new Deposit(odd, 9), new Deposit("bob", 12))
                .forEach(engine::send);
        List<Row> rows = engine.query("select amount from Kept where account = ?::string", Parameters.of(odd));
        assertEquals(List.of(11), column(rows, "amount"));
        engine.query("delete from Kept");
        assertEquals(List.of(), engine.query("select * from Kept"));
    }

    @Test
    void aFailingRuleIsReportedAndTheOthersGoOn() {
        List<Row> rows = watch("""
                @name('huge') select amount * 9000000000000000000L from Deposit;
                @name('out') select amount from Deposit""");
        engine.subscribe("huge", update -> {});
        engine.sender(Deposit.class).sendAt(40, new Deposit("ann", 2));
        assertEquals(List.of(2), column(rows, "amount"));
        Failure failure = failures.get(0);
        assertEquals(
                List.of("rules", "huge", 40L, 1L),
                List.of(failure.module(), failure.statement(), failure.time(), failure.count()));
    }

    @Test
    void whatNobodyListensForIsLogged() {
        List<String> logged = new ArrayList<>();
        Logger logger = Logger.getLogger("ensue");
        logger.setFilter(record -> !logged.add(record.getLevel() + " " + record.getMessage()));
        try (Engine plain = new Engine()) {
            plain.deploy("m", "monitor M { action onload() { log \"hello\" at ERROR; } }");
            plain.deploy("e", "create schema E(n long) check (n > 0); insert into F select n * n as m from E");
            plain.send("E", Map.of("n", -1));
            plain.send("E", Map.of("n", Long.MAX_VALUE));
        } finally {
            logger.setFilter(null);
        }
        assertEquals("SEVERE M: hello", logged.get(0));
        assertTrue(logged.get(1).startsWith("WARNING Diverted[stream=REJECTED"), logged.get(1));
        assertTrue(logged.get(2).startsWith("WARNING Failure[module=e"), logged.get(2));
    }

    @Test
    void rowsKnowTheirCauses() {
        try (Engine tracking = new Engine(new Settings().explainRows().followEvent(2))) {
            tracking.deploy("types", Schemas.of(Deposit.class));
            tracking.deploy("rules", "@name('out') select count(*) from Deposit(amount > 9)#keepall");
            assertEquals(Optional.empty(), tracking.whyNot());
            List<Row> rows = new ArrayList<>();
            tracking.subscribe("out", update -> rows.addAll(update.inserted()));
            IntStream.of(10, 5, 20).forEach(amount -> tracking.send(new Deposit("ann", amount)));
            assertEquals(new Causes(List.of(1L, 3L), 0), rows.get(1).causes());
            assertEquals(
                    "out at 0: {\"count(*)\":2}\n├─ event 1\n└─ event 3\n",
                    rows.get(1).explanation());
            assertTrue(tracking.whyNot().orElseThrow().contains("`amount > 9` is false, with amount = 5"));
        }
        assertThrows(IllegalStateException.class, engine.query("select 1").get(0)::causes);
    }

    @Test
    void viewsTakeBlocksAndGiveChanges() {
        record Stock(String item, int qty) {}
        engine.deploy("stock", """
                create view Stock(item string, qty int) key (item);
                create view Low key (item) as select item, qty from Stock where qty < 10""");
        engine.send(new Stock("tea", 4));
        engine.send("Stock", Map.of("item", "oats", "qty", 5, "$op", Op.INSERT));
        List<String> seen = new ArrayList<>();
        engine.mirror(
                "Low",
                update -> update.changes()
                        .forEach(it -> seen.add(it.op() + " " + it.row().toMap().values())));
        engine.apply(List.of(
                new Edit(Op.UPDATE, "Stock", new Stock("tea", 40)),
                new Edit(Op.UPSERT, "Stock", Map.of("item", "oats", "qty", 6)),
                new Edit(Op.SAFE_DELETE, "Stock", Map.of("item", "salt")),
                new Edit(Op.INSERT, "Stock", new Stock("rye", 2))));
        assertRefused(
                Kind.CHANGE,
                () -> engine.apply(List.of(
                        new Edit(Op.DELETE, "Stock", new Stock("rye", 0)),
                        new Edit(Op.INSERT, "Stock", new Stock("tea", 1)))));
        assertRefused(Kind.OTHER, () -> engine.apply(List.of(new Edit(Op.INSERT, "Deposit", new Deposit("ann", 1)))));
        assertEquals(
                List.of(
                        "INSERT [oats, 5]",
                        "INSERT [tea, 4]",
                        "UPDATE [oats, 6]",
                        "INSERT [rye, 2]",
                        "DELETE [tea, 4]"),
                seen);
    }

    @Test
    void monitorsSendEmitAndLog() {
        record Ping(long n, List<Double> tail) {}
        List<Message> messages = new ArrayList<>();
        engine.onMessage(messages::add);
        engine.deploy("echo.mon", """
                event Ping { integer n; sequence<float> tail; }
                monitor Echo {
                    action onload() {
                        print "ready";
                        monitor.subscribe("in");
                        on all Ping() as ping { send Ping(ping.n + 1, ping.tail) to "out"; }
                        on all wait(1.0) { emit "tick" to "clock"; log "ticked" at WARN; }
                    }
                }""");
        engine.sender(Ping.class).sendOn("in", new Ping(1, List.of(0.5)));
        engine.sender(Ping.class).sendOn("elsewhere", new Ping(7, List.of()));
        engine.send("Ping", Map.of());
        engine.setTime(5000);

        assertEquals(new Message.Log(0, "Echo", null, "ready"), messages.get(0));
        Message.Event answer = assertInstanceOf(Message.Event.class, messages.get(1));
        assertEquals(
                List.of("out", new Ping(2, List.of(0.5))),
                List.of(answer.channel(), answer.event().as(Ping.class)));
        assertEquals(
                new Ping(1, List.of()),
                ((Message.Event) messages.get(2)).event().as(Ping.class));
        assertEquals(
                List.of(
                        new Message.Text(5000, "Echo", "clock", "tick"),
                        new Message.Log(5000, "Echo", Message.Level.WARN, "ticked")),
                messages.subList(3, messages.size()));
    }

    @Test
    void liveInputIsOrderedAndAccountedFor() {
        List<Row> rows = watch("@name('out') select amount from Deposit");
        List<Diverted> diverted = new ArrayList<>();
        engine.onDiverted(diverted::add);
        engine.orderByTime(TimeOrder.within(Duration.ofSeconds(5)));
        Source feed = engine.openSource("feed");
        engine.openSource("silent");
        engine.listened(Duration.ofSeconds(6));
        Sender<Deposit> deposits = engine.sender(Deposit.class);
        IntStream.of(2000, 1000, 9000, 500).forEach(time -> feed.receive(time, deposits, new Deposit("ann", time)));
        assertEquals(new Accounts(4, 2, 1, 1, 0), engine.accounts());
        assertEquals(Diverted.Stream.LATE, diverted.get(0).stream());
        assertEquals(new Deposit("ann", 500), diverted.get(0).row().get("payload", Deposit.class));
        feed.promise(10_000);
        assertEquals(List.of(1000, 2000, 9000), column(rows, "amount"));
        feed.close();
        assertRefused(Kind.SOURCE_CLOSED, () -> feed.promise(11_000));
    }

    @Test
    void settingsReachTheEngine() {
        Instant noon = Instant.parse("2026-07-01T12:00:00.000001Z");
        long micros = ChronoUnit.MICROS.between(Instant.EPOCH, noon);
        for (ZoneId zone : List.of(ZoneId.of("Europe/Oslo"), ZoneOffset.ofHours(2))) {
            try (Engine other = new Engine(new Settings()
                    .tick(ChronoUnit.MICROS)
                    .zone(zone)
                    .start(micros)
                    .feedbackLimit(5))) {
                Row row = other.query(
                                "select current_timestamp.getHourOfDay() as h, ?::java.time.ZonedDateTime as d",
                                Parameters.of(noon))
                        .get(0);
                assertEquals(List.of(14, noon.atZone(zone)), List.of(row.get("h"), row.get("d")));
                other.onFailure(failures::add);
                other.deploy("loop", "create schema E(n int); insert into E select n + 1 as n from E(n < 50)");
                other.send("E", Map.of("n", 0));
                assertTrue(failures.remove(0).isStopped());
            }
        }
        assertThrows(IllegalArgumentException.class, () -> new Settings().tick(ChronoUnit.SECONDS));
    }
}
