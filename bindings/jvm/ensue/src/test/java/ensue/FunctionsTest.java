package ensue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FunctionsTest extends WithEngine {
    @Test
    void functionsTakeAndGiveJavaClasses() {
        engine.registerFunction("half", double.class, Double.class, n -> n == null ? null : n / 2);
        engine.registerFunction("repeated", String.class, int.class, String.class, String::repeat);
        engine.registerFunction("owner", Deposit.class, String.class, Deposit::account);
        engine.registerFunction("summed", int[].class, long.class, items ->
                (long) IntStream.of(items).sum());
        engine.registerFunction("listed", List.of(long.class, Object.class, boolean.class), List.class, Arrays::asList);
        List<Row> rows = watch("""
                @name('out') select half(amount), half(cast(null, double)), repeated(account, 2), owner(d),
                    summed({amount, 1}), listed(amount, null, true)
                from Deposit(half(amount) > 1) as d""");
        engine.send(new Deposit("ann", 2));
        engine.send(new Deposit("bob", 3));
        assertEquals(
                Arrays.asList(1.5, null, "bobbob", "bob", 4L, Arrays.asList(3L, null, true)),
                new ArrayList<>(rows.get(0).toMap().values()));
        assertThrows(RulesException.class, () -> engine.query("select half('text')"));
    }

    @Test
    void anExceptionFailsItsRuleAndReachesTheSender() {
        RuntimeException odd = new ArithmeticException("it is odd");
        engine.registerFunction("half", int.class, int.class, n -> {
            if (n % 2 != 0) {
                throw odd;
            }
            return n / 2;
        });
        List<Row> rows = watch("@name('out') select half(amount) as half from Deposit");
        assertSame(
                odd,
                assertThrows(CallbackException.class, () -> engine.send(new Deposit("ann", 3)))
                        .getCause());
        assertEquals("out", failures.get(0).statement());
        assertTrue(failures.get(0).cause().contains("it is odd"));
        engine.send(new Deposit("ann", 4));
        assertEquals(List.of(2), column(rows, "half"));

        RulesException refusal = assertThrows(RulesException.class, () -> engine.query("select half(5)"));
        assertSame(odd, refusal.getSuppressed()[0].getCause());
    }

    @Test
    void aResultThatRulesCannotHoldIsAnException() {
        engine.registerFunction("odd", int.class, Object.class, n -> Thread.currentThread());
        watch("@name('out') select odd(amount) from Deposit");
        assertSays("java.lang.Thread", assertThrows(CallbackException.class, () -> engine.send(new Deposit("ann", 1))));
    }

    record Sums(long count, double logs) {}

    private static final class GeometricMean implements Aggregate<Sums, Double, Double> {
        @Override
        public Sums start() {
            return new Sums(0, 0);
        }

        @Override
        public Sums enter(Sums sums, Double value) {
            return new Sums(sums.count + 1, sums.logs + Math.log(value));
        }

        @Override
        public Sums leave(Sums sums, Double value) {
            return new Sums(sums.count - 1, sums.logs - Math.log(value));
        }

        @Override
        public Double value(Sums sums) {
            return Math.exp(sums.logs / sums.count);
        }
    }

    @Test
    void anAggregatesStateIsInSnapshots() {
        engine.registerAggregate("geomean", Sums.class, double.class, double.class, new GeometricMean());
        engine.deploy("rules", "@name('out') select geomean(amount) as mean from Deposit#length(2)");
        IntStream.of(5, 2).forEach(amount -> engine.send(new Deposit("ann", amount)));
        try (Engine later = new Engine()) {
            assertThrows(RulesException.class, () -> later.restore(engine.snapshot()));
            later.registerAggregate("geomean", Sums.class, double.class, double.class, new GeometricMean());
            later.restore(engine.snapshot());
            later.send(new Deposit("ann", 8));
            assertEquals(4, later.rows("out").get(0).get("mean", double.class), 1e-9);
        }
    }
}
