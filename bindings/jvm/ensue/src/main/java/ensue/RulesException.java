package ensue;

import java.util.List;

/** The rules or the query have mistakes. The message shows each with its line, and the place underlined. */
public final class RulesException extends EnsueException {
    private static final long serialVersionUID = 1;

    private final Diagnostic[] diagnostics;

    RulesException(String message, List<Diagnostic> diagnostics) {
        super(Kind.RULES, message);
        this.diagnostics = diagnostics.toArray(Diagnostic[]::new);
    }

    public List<Diagnostic> diagnostics() {
        return List.of(diagnostics);
    }
}
