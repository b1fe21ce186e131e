package ensue;

import java.io.Serializable;
import java.util.List;

/** Some entries of a batch were refused. All the others have been processed. */
public final class BatchException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final Refusal[] refusals;

    /** The entry is a place in the batch, from 0. */
    public record Refusal(int entry, EnsueException cause) implements Serializable {}

    BatchException(List<Refusal> refusals) {
        super(describe(refusals.get(0), refusals.size() - 1), refusals.get(0).cause);
        this.refusals = refusals.toArray(Refusal[]::new);
    }

    private static String describe(Refusal first, int more) {
        String others = more == 0 ? "" : " (and " + more + " more)";
        return "entry " + first.entry + " of the batch was refused" + others + ": " + first.cause.getMessage();
    }

    /** In the order of the batch. */
    public List<Refusal> refusals() {
        return List.of(refusals);
    }
}
