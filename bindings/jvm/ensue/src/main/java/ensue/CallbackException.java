package ensue;

import java.util.List;

/**
 * A listener or a function threw. The call was carried out all the same, and the other listeners were called. The cause is
 * the first exception, and the next few are suppressed.
 */
public final class CallbackException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final long count;

    CallbackException(List<Throwable> thrown, long count) {
        super(
                "a listener or function threw " + thrown.get(0) + (count > 1 ? " (one of " + count + ")" : ""),
                thrown.get(0));
        this.count = count;
        thrown.stream().skip(1).forEach(this::addSuppressed);
    }

    /** How many times anything was thrown in the call. */
    public long count() {
        return count;
    }
}
