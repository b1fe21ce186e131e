package ensue;

import java.util.Locale;

/** What a change does to the row of a view that has its key. */
public enum Op {
    /** There must be no such row. */
    INSERT,
    /** There must be one, and it is replaced whole. */
    UPDATE,
    /** There must be one. */
    DELETE,
    UPSERT,
    /** Deletes the row if there is one. */
    SAFE_DELETE;

    /** As the field {@code $op} has it. */
    String spelling() {
        return name().replace("_", "").toLowerCase(Locale.ROOT);
    }
}
