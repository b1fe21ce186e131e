package ensue;

/** How {@link Engine#replace} goes about it. */
public enum ReplaceOption {
    /** Says what would happen, and changes nothing. */
    DRY_RUN,
    /** Allows state to be lost. */
    DISCARD
}
