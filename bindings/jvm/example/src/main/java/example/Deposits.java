package example;

import ensue.Engine;
import ensue.Schemas;
import ensue.Sender;

/** Finds deposits that each stay under 10,000 but add up to more within 12 hours. */
public final class Deposits {
    record Deposit(String account, int amount) {}

    record Alert(String who, int total) {}

    static final long HOUR = 3_600_000;
    static final String RULES = """
            @name('structuring') select mask(account) as who, sum(amount) as total
            from Deposit(amount < 10000)#time(12 hours)
            group by account having sum(amount) > 10000""";

    static String mask(String account) {
        return "**" + account.substring(2);
    }

    public static void main(String[] arguments) {
        try (Engine engine = new Engine()) {
            engine.deploy("types", Schemas.of(Deposit.class));
            engine.registerFunction("mask", String.class, String.class, Deposits::mask);
            engine.deploy("bank", RULES);
            engine.subscribe("structuring", Alert.class, alert -> System.out.println(alert.who + " " + alert.total));

            Sender<Deposit> deposits = engine.sender(Deposit.class);
            deposits.sendAt(0, new Deposit("4711", 6000));
            deposits.sendAt(HOUR, new Deposit("8265", 9000));
            deposits.sendAt(2 * HOUR, new Deposit("4711", 5000));
            deposits.sendAt(14 * HOUR, new Deposit("8265", 9000));
        }
    }
}
