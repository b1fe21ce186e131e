package ensue;

/**
 * An event that the rules did not get as an ordinary one.
 *
 * @param time the clock's reading
 * @param row as the rules see it in the stream {@code Late} or {@code Rejected}
 */
public record Diverted(Stream stream, long time, Row row) {
    public enum Stream {
        /** The clock had passed its time. */
        LATE,
        /** It failed a check. */
        REJECTED
    }
}
