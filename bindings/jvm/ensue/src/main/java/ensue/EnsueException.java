package ensue;

/** A call that the engine refused. It has changed nothing. */
public sealed class EnsueException extends RuntimeException permits RulesException, WouldDiscardException {
    private static final long serialVersionUID = 1;

    private final Kind kind;

    public enum Kind {
        /** See {@link RulesException}. */
        RULES,
        ALREADY_DEPLOYED,
        UNKNOWN_MODULE,
        /** Another module uses what this one declares. */
        IN_USE,
        /** See {@link WouldDiscardException}. */
        WOULD_DISCARD,
        UNKNOWN_EVENT_TYPE,
        UNKNOWN_STATEMENT,
        /** Several modules have a statement of that name. */
        AMBIGUOUS_STATEMENT,
        /** The event does not fit its type. */
        EVENT,
        /** A change of a view does not fit the rows that are there. */
        CHANGE,
        CLOCK_BACK,
        SOURCE_CLOSED,
        /** A statement's rows could not be computed. */
        FAULT,
        /** The bytes cannot be restored. */
        SNAPSHOT,
        OTHER
    }

    EnsueException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    public Kind kind() {
        return kind;
    }
}
