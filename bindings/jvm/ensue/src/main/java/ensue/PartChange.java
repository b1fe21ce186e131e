package ensue;

import java.io.Serializable;

/**
 * What becomes of one part of a statement's state when its module is replaced.
 *
 * @param part such as {@code window on Deposit}
 * @param discards whether state that exists now is lost
 */
public record PartChange(String module, String statement, String part, Fate fate, boolean discards)
        implements Serializable {
    public enum Fate {
        KEPT,
        /** Computed anew from windows and stores. */
        REBUILT,
        EMPTY,
        /** The new rules have no such part. */
        DROPPED
    }

    static PartChange read(Decoder in) {
        return new PartChange(in.text(), in.text(), in.text(), in.constant(Fate.class), in.flag());
    }
}
