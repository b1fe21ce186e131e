package ensue;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Calendar;
import java.util.Date;
import java.util.GregorianCalendar;
import java.util.TimeZone;

/** In the engine every date is a reading of its clock. One with no zone is in the engine's, and a time of day is in 1970. */
record Dates(ChronoUnit tick, ZoneId zone) {
    /** What is finer than a tick is cut off. */
    long ticks(Object date) {
        Instant instant = instant(date);
        long tickNanos = tick.getDuration().toNanos();
        try {
            long whole = Math.multiplyExact(instant.getEpochSecond(), 1_000_000_000 / tickNanos);
            return Math.addExact(whole, instant.getNano() / tickNanos);
        } catch (ArithmeticException overflow) {
            throw new Encoder.Unsendable(date + " is beyond the clock's range");
        }
    }

    private Instant instant(Object date) {
        if (date instanceof Instant instant) {
            return instant;
        } else if (date instanceof Date old) {
            // The subclasses in java.sql refuse toInstant.
            return Instant.ofEpochMilli(old.getTime());
        } else if (date instanceof Calendar calendar) {
            return calendar.toInstant();
        } else if (date instanceof ZonedDateTime zoned) {
            return zoned.toInstant();
        } else if (date instanceof OffsetDateTime offset) {
            return offset.toInstant();
        } else if (date instanceof LocalDateTime local) {
            return local.atZone(zone).toInstant();
        } else if (date instanceof LocalDate day) {
            return day.atStartOfDay(zone).toInstant();
        } else if (date instanceof LocalTime time) {
            return instant(time.atDate(LocalDate.EPOCH));
        }
        throw new Encoder.Unsendable("a " + date.getClass().getName() + " is not a moment in time");
    }

    /** An object of the class that a schema names. */
    Object of(long ticks, String type) {
        ZonedDateTime date = Instant.EPOCH.plus(ticks, tick).atZone(zone);
        return switch (type) {
            case "Date" -> Date.from(date.toInstant());
            case "Calendar" -> calendar(date);
            case "LocalDateTime" -> date.toLocalDateTime();
            case "LocalDate" -> date.toLocalDate();
            case "LocalTime" -> date.toLocalTime();
            default -> date;
        };
    }

    private Calendar calendar(ZonedDateTime date) {
        Calendar calendar = new GregorianCalendar(TimeZone.getTimeZone(zone));
        calendar.setTimeInMillis(date.toInstant().toEpochMilli());
        return calendar;
    }
}
