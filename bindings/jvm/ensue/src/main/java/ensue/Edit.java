package ensue;

import java.util.Objects;

/**
 * A change to make to a base view.
 *
 * @param row a record, a bean or a map of its columns
 */
public record Edit(Op op, String view, Object row) {
    public Edit {
        Objects.requireNonNull(op, "op");
        Objects.requireNonNull(view, "view");
        Objects.requireNonNull(row, "row");
    }
}
