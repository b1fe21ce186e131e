package ensue;

import java.lang.System.Logger;

/** Something that a monitor has put out. The default channel is the empty string. */
public sealed interface Message {
    long time();

    /** The monitor's full name. */
    String monitor();

    /** An event that it sent or emitted. */
    record Event(long time, String monitor, String channel, Row event) implements Message {}

    /** A string that it emitted. */
    record Text(long time, String monitor, String channel, String text) implements Message {}

    /** From {@code log}, or with a null level from {@code print}. */
    record Log(long time, String monitor, Level level, String text) implements Message {}

    enum Level {
        CRIT(Logger.Level.ERROR),
        FATAL(Logger.Level.ERROR),
        ERROR(Logger.Level.ERROR),
        WARN(Logger.Level.WARNING),
        INFO(Logger.Level.INFO),
        DEBUG(Logger.Level.DEBUG),
        TRACE(Logger.Level.TRACE);

        final Logger.Level counterpart;

        Level(Logger.Level counterpart) {
            this.counterpart = counterpart;
        }
    }
}
