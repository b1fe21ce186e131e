package ensue;

/** The bytes that this package and the native library agree on. */
final class Wire {
    /** Starts a request that is one command. Any other is a run of entries, whose first byte says what they have. */
    static final byte COMMAND = 0;

    static final byte HAS_TIME = 1;
    static final byte HAS_EVENT = 2;
    static final byte HAS_BOTH = HAS_TIME | HAS_EVENT;

    /** In place of the count of an event's values, before a map of them. */
    static final int BY_NAME = -1;

    // The tags of values, as in wire.rs.
    static final byte NULL = 0;
    static final byte FALSE = 1;
    static final byte TRUE = 2;
    static final byte LONG = 3;
    static final byte FLOAT = 4;
    static final byte DOUBLE = 5;
    static final byte TEXT = 6;
    static final byte BIG_INTEGER = 7;
    static final byte DECIMAL = 8;
    static final byte LIST = 9;
    static final byte MAP = 10;
    static final byte BYTE = 11;
    static final byte SHORT = 12;
    static final byte INT = 13;
    static final byte CHAR = 14;
    static final byte DATE = 15;
    static final byte ROW = 16;
    static final byte TRACED_ROW = 17;
    static final byte BYTES = 18;

    // The kinds of note, as in outbox.rs.
    static final byte UPDATE = 0;
    static final byte MESSAGE = 1;
    static final byte DIVERTED = 2;
    static final byte FAILURE = 3;
    static final byte RELEASED = 4;
    static final byte QUESTION = 5;
    static final byte RESULT = 6;
    static final byte REFUSAL = 7;

    private Wire() {}
}
