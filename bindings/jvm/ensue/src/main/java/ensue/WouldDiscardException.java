package ensue;

import java.util.List;

/** A replacement would lose state, and had no {@link ReplaceOption#DISCARD}. */
public final class WouldDiscardException extends EnsueException {
    private static final long serialVersionUID = 1;

    private final PartChange[] parts;

    WouldDiscardException(String message, List<PartChange> parts) {
        super(Kind.WOULD_DISCARD, message);
        this.parts = parts.toArray(PartChange[]::new);
    }

    /** Every part, lost or not. */
    public List<PartChange> parts() {
        return List.of(parts);
    }
}
