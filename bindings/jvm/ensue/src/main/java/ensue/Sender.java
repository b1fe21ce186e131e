package ensue;

import java.lang.invoke.MethodHandle;
import java.util.Map;
import java.util.Objects;

/**
 * Sends events of one type, from objects of one class. Keep it: it is what makes a send cheap. It follows its type through
 * a replacement, a restore or a new deployment.
 *
 * <p>An event is copied as it is sent, so the object may be changed or used again at once.
 *
 * @param <T> the class of the events
 */
public final class Sender<T> {
    final Link link;

    private final String type;
    private final Class<?> eventClass;
    private volatile Layout layout;

    Sender(Link link, String type, Class<?> eventClass) {
        this.link = link;
        this.type = type;
        this.eventClass = eventClass;
        layout = lookUp();
    }

    /** Processes the event, and all that it causes, at the clock's present time. */
    public void send(T event) {
        link.send(Wire.HAS_EVENT, 0, this, event);
    }

    /** Moves the clock to the time and then sends the event, in one call. */
    public void sendAt(long time, T event) {
        link.send(Wire.HAS_BOTH, time, this, event);
    }

    /** Sends the event only to the monitors' contexts that subscribe to the channel. */
    public void sendOn(String channel, T event) {
        Layout present = layout();
        link.tell("send on", out -> present.write(out.text(channel), event));
    }

    public Schema schema() {
        return layout().schema;
    }

    /** From a listener the type cannot be looked up, but the engine refuses an event whose layout is out of date. */
    Layout layout() {
        Layout known = layout;
        if (known.generation != link.generation() && !link.isBusy()) {
            layout = known = lookUp();
        }
        return known;
    }

    Layout layoutFor(Link user) {
        if (user != link) {
            throw new IllegalArgumentException("the sender belongs to another engine");
        }
        return layout();
    }

    private Layout lookUp() {
        Layout found = link.ask(
                "inlet", out -> out.text(type), in -> new Layout(link.generation(), in.count(), in.schema(), null));
        boolean hasOwnNames = Map.class.isAssignableFrom(eventClass) || eventClass == Row.class;
        if (hasOwnNames || Object[].class.isAssignableFrom(eventClass)) {
            return found;
        }
        return new Layout(
                found.generation,
                found.inlet,
                found.schema,
                Accessors.of(eventClass).writer(found.schema));
    }

    /** How events are written for the type as it was at one time. Only a record or a bean has a writer. */
    record Layout(int generation, int inlet, Schema schema, MethodHandle writer) {
        void write(Encoder out, Object event) {
            Objects.requireNonNull(event, "event");
            if (writer != null) {
                writeProperties(out, event);
            } else if (event instanceof Object[] values) {
                writeValues(out, values);
            } else {
                out.event(inlet, Wire.BY_NAME).fields(Accessors.fieldsOf(event));
            }
        }

        private void writeProperties(Encoder out, Object event) {
            try {
                writer.invokeExact(out.event(inlet, schema.size()), event);
            } catch (Throwable thrown) {
                throw Accessors.unchecked(thrown);
            }
        }

        private void writeValues(Encoder out, Object[] values) {
            out.event(inlet, values.length);
            for (int i = 0; i < values.length; i++) {
                out.field(schema.nameAt(i), values[i]);
            }
        }
    }
}
