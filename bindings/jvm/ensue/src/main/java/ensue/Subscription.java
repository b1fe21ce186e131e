package ensue;

import java.util.Objects;
import java.util.function.Consumer;

/** A listener's place at a statement. It ends when it is closed, and when the statement or the engine goes. */
public final class Subscription implements AutoCloseable {
    final int number;

    private final Link link;
    private volatile Consumer<? super Update> listener;

    Subscription(Link link, int number, Consumer<? super Update> listener) {
        this.link = link;
        this.number = number;
        this.listener = Objects.requireNonNull(listener, "listener");
    }

    public boolean isActive() {
        return listener != null;
    }

    /** The listener is not called again. A listener may do this, and doing it twice is harmless. */
    @Override
    public void close() {
        link.unsubscribe(this);
    }

    /** Null once it has ended. */
    Consumer<? super Update> listener() {
        return listener;
    }

    /** Tells whether it was active. */
    boolean end() {
        boolean wasActive = isActive();
        listener = null;
        return wasActive;
    }
}
