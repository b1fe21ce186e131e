package ensue;

/** One feed of events that may be out of order. The engine orders the events of all sources, and moves the clock itself. */
public final class Source implements AutoCloseable {
    private final Link link;
    private final int number;

    Source(Link link, int number) {
        this.link = link;
        this.number = number;
    }

    /** Takes an event, and processes those that can wait no longer. One that comes too late is {@link Diverted}. */
    public <T> void receive(long occurred, Sender<T> sender, T event) {
        Sender.Layout layout = sender.layoutFor(link);
        link.tell("receive", out -> layout.write(out.count(number).fixed(occurred), event));
    }

    /** Says that it will send nothing earlier: a heartbeat or a watermark. */
    public void promise(long time) {
        link.tell("promise", out -> out.count(number).fixed(time));
    }

    /** The engine waits for it no more. When the last source is closed, every waiting event is processed. */
    @Override
    public void close() {
        link.tell("close source", out -> out.count(number));
    }
}
