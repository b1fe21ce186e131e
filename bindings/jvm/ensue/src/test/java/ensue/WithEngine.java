package ensue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

/** An engine that knows deposits, and the checks that tests share. */
@Timeout(60)
abstract class WithEngine {
    record Deposit(String account, int amount) {}

    final Engine engine = new Engine();
    final List<Failure> failures = new ArrayList<>();

    @BeforeEach
    void declare() {
        engine.deploy("types", Schemas.of(Deposit.class));
        engine.onFailure(failures::add);
    }

    @AfterEach
    void close() {
        engine.close();
    }

    /** Deploys a module, and collects what its statement {@code out} inserts. */
    List<Row> watch(String rules) {
        engine.deploy("rules", rules);
        List<Row> rows = new ArrayList<>();
        engine.subscribe("out", update -> rows.addAll(update.inserted()));
        return rows;
    }

    static List<Object> column(List<Row> rows, String name) {
        return rows.stream().map(row -> row.get(name)).toList();
    }

    static EnsueException assertRefused(EnsueException.Kind kind, Executable call) {
        EnsueException refusal = assertThrows(EnsueException.class, call);
        assertEquals(kind, refusal.kind(), refusal.getMessage());
        return refusal;
    }

    static void assertSays(String words, Throwable thrown) {
        assertTrue(thrown.getMessage().contains(words), thrown.getMessage());
    }
}
