package ensue;

import java.time.Duration;
import java.util.Objects;

/**
 * How the events of sources are put in order.
 *
 * @param lateness how far an event may be behind the latest of its source
 * @param idle after so much {@linkplain Engine#listened silence}, a source is not waited for; null for never
 * @param horizon an event this much further ahead of its source is not believed until others bear it out; with null,
 *     only one that is 15 minutes ahead both of its source and of the wall clock
 * @param mostWaiting with more events than this waiting, the earliest waits no longer
 */
public record TimeOrder(Duration lateness, Duration idle, Duration horizon, int mostWaiting) {
    public TimeOrder {
        notNegative(Objects.requireNonNull(lateness, "lateness"));
        notNegative(idle);
        notNegative(horizon);
        if (mostWaiting < 0) {
            throw new IllegalArgumentException("mostWaiting is negative");
        }
    }

    /** With a horizon of an hour, and a million events waiting. A source is idle after the lateness, or two seconds. */
    public static TimeOrder within(Duration lateness) {
        Duration leastIdle = Duration.ofSeconds(2);
        Duration idle = lateness.compareTo(leastIdle) > 0 ? lateness : leastIdle;
        return new TimeOrder(lateness, idle, Duration.ofHours(1), 1_000_000);
    }

    static Duration notNegative(Duration length) {
        if (length != null && length.isNegative()) {
            throw new IllegalArgumentException(length + " is negative");
        }
        return length;
    }

    void write(Encoder out) {
        out.duration(lateness).duration(idle).duration(horizon).count(mostWaiting);
    }
}
