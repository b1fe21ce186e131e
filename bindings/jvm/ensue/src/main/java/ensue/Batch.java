package ensue;

/**
 * Events and moves of the clock that go to the engine in one call, with the same effect as if each had been sent alone. A
 * few hundred at a time is enough. Use it again after sending it.
 *
 * <p>It belongs to the thread that made it, so adding takes no lock.
 */
public final class Batch {
    private final Thread owner = Thread.currentThread();
    private final Link link;
    private final Encoder entries;
    private int size;
    private boolean isBusy;

    Batch(Link link) {
        this.link = link;
        entries = new Encoder(link.dates);
    }

    /** Adds an event, for whatever time the clock has reached by then. */
    public <T> Batch add(Sender<T> sender, T event) {
        return add(Wire.HAS_EVENT, 0, sender.layoutFor(link), event);
    }

    /** Adds a move of the clock and then an event, as one entry. */
    public <T> Batch addAt(long time, Sender<T> sender, T event) {
        return add(Wire.HAS_BOTH, time, sender.layoutFor(link), event);
    }

    /** Adds a move of the clock. */
    public Batch advanceTo(long time) {
        return add(Wire.HAS_TIME, time, null, null);
    }

    /** The number of entries that wait to be sent. */
    public int size() {
        return size;
    }

    /**
     * Processes the entries in order, and empties the batch.
     *
     * @throws BatchException if any were refused; the others have been processed
     */
    public void send() {
        enter();
        try {
            link.send(entries);
        } finally {
            isBusy = false;
            if (entries.length() == 0) {
                size = 0;
            }
        }
    }

    /** If the event cannot be written, the batch stays as it was. */
    private Batch add(byte parts, long time, Sender.Layout layout, Object event) {
        enter();
        int kept = entries.length();
        try {
            entries.entry(parts, time, layout, event);
            size++;
            return this;
        } catch (Throwable thrown) {
            entries.truncate(kept);
            throw thrown;
        } finally {
            isBusy = false;
        }
    }

    /** The native code reads the entries in place, so nothing may add to them meanwhile. */
    private void enter() {
        if (Thread.currentThread() != owner) {
            throw new IllegalStateException("the batch belongs to the thread " + owner.getName());
        }
        if (isBusy) {
            throw new IllegalStateException("the batch is in use: a listener cannot add to the one that is being sent");
        }
        isBusy = true;
    }
}
