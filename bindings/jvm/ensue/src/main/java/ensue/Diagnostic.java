package ensue;

import java.io.Serializable;

/**
 * What the compiler has to say about a place in a text.
 *
 * @param code a stable name for the kind of mistake, such as {@code unknown-property}
 * @param help what to write instead, or null
 * @param line from 1
 * @param start the index in the text at which the place begins
 * @param end the index after it
 */
public record Diagnostic(
        String module, Severity severity, String code, String message, String help, int line, int start, int end)
        implements Serializable {
    public enum Severity {
        ERROR,
        WARNING
    }

    static Diagnostic read(Decoder in) {
        return new Diagnostic(
                in.text(),
                in.constant(Severity.class),
                in.text(),
                in.text(),
                in.text(),
                in.count(),
                in.count(),
                in.count());
    }
}
