package ensue;

import java.lang.System.Logger;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Reads the engine's notes and hands each to whoever waits for it. What the program's own code throws is kept until the call
 * ends, so the engine always finishes its step and every other listener hears of it. The link's lock guards it.
 */
final class Inbox {
    private static final Logger LOG = System.getLogger("ensue");
    /** Of the exceptions of one call. The rest are counted. */
    private static final int MOST_KEPT = 16;

    Consumer<? super Message> onMessage = Inbox::log;
    Consumer<? super Failure> onFailure = failure -> LOG.log(Logger.Level.WARNING, failure);
    Consumer<? super Diverted> onDiverted = diverted -> LOG.log(Logger.Level.WARNING, diverted);

    private final Dates dates;
    private final Decoder in;
    /** By number; null where a number is free. */
    private final List<Subscription> subscriptions = new ArrayList<>();

    private final Queue<Integer> freeNumbers = new ArrayDeque<>();
    private final List<Function<Object[], Object>> functions = new ArrayList<>();
    private Encoder answer;
    private Result<?> awaited;

    private final List<BatchException.Refusal> refusals = new ArrayList<>();
    private final List<Throwable> thrown = new ArrayList<>();
    private long thrownCount;

    /** What a command gives, once it has come. */
    static final class Result<T> {
        private final Function<Decoder, T> reader;
        T value;

        private Result(Function<Decoder, T> reader) {
            this.reader = reader;
        }

        private void read(Decoder in) {
            value = reader.apply(in);
        }
    }

    Inbox(Dates dates) {
        this.dates = dates;
        in = new Decoder(dates);
    }

    /** The reader is null if there is no result. */
    <T> Result<T> await(Function<Decoder, T> reader) {
        Result<T> result = new Result<>(reader);
        awaited = result;
        return result;
    }

    Subscription add(Link link, Consumer<? super Update> listener) {
        if (freeNumbers.isEmpty()) {
            freeNumbers.add(subscriptions.size());
            subscriptions.add(null);
        }
        Subscription subscription = new Subscription(link, freeNumbers.remove(), listener);
        subscriptions.set(subscription.number, subscription);
        return subscription;
    }

    void release(Subscription subscription) {
        subscription.end();
        if (subscriptions.get(subscription.number) == subscription) {
            subscriptions.set(subscription.number, null);
            freeNumbers.add(subscription.number);
        }
    }

    void releaseAll() {
        subscriptions.stream().filter(it -> it != null).toList().forEach(this::release);
        functions.clear();
    }

    /** Gives the number by which the engine calls it. */
    int add(Function<Object[], Object> function) {
        functions.add(function);
        return functions.size() - 1;
    }

    /** Gives the answer if the last note is a question, and otherwise null. */
    byte[] read(byte[] notes) {
        in.start(notes);
        try {
            while (in.hasMore()) {
                byte note = in.tag();
                if (note == Wire.UPDATE) {
                    hand(subscriptions.get(in.count()).listener(), update());
                } else if (note == Wire.QUESTION) {
                    return answer();
                } else {
                    readRare(note);
                }
            }
            return null;
        } finally {
            in.start(null);
        }
    }

    private void readRare(byte note) {
        switch (note) {
            case Wire.MESSAGE -> hand(onMessage, message());
            case Wire.DIVERTED ->
                hand(onDiverted, new Diverted(in.constant(Diverted.Stream.class), in.fixed(), in.row()));
            case Wire.FAILURE ->
                hand(onFailure, new Failure(in.text(), in.text(), in.fixed(), in.text(), in.fixed(), in.flag()));
            case Wire.RELEASED -> release(subscriptions.get(in.count()));
            case Wire.RESULT -> awaited.read(in);
            case Wire.REFUSAL -> refusals.add(new BatchException.Refusal(in.count(), refusal()));
            default -> throw new IllegalStateException("no note has the tag " + note);
        }
    }

    <T> void hand(Consumer<? super T> listener, T news) {
        try {
            if (listener != null) {
                listener.accept(news);
            }
        } catch (Throwable problem) {
            keep(problem);
        }
    }

    private void keep(Throwable problem) {
        if (thrownCount++ < MOST_KEPT) {
            thrown.add(problem);
        }
    }

    private byte[] answer() {
        Function<Object[], Object> function = functions.get(in.count());
        Object[] arguments = in.values(in.count());
        if (answer == null) {
            answer = new Encoder(dates);
        }
        try {
            answer.clear().flag(true).value(function.apply(arguments));
        } catch (Throwable problem) {
            keep(problem);
            answer.clear().flag(false).bytes(problem.toString().getBytes(StandardCharsets.UTF_8));
        }
        return answer.toArray();
    }

    private Update update() {
        long time = in.fixed();
        List<Row> inserted = in.rows();
        List<Row> removed = in.rows();
        if (in.tag() == 0) {
            return new Update(time, inserted, removed, List.of(), null);
        }
        String channel = in.text();
        List<Change> changes = in.value() instanceof List<?> ops ? changes(ops, inserted, removed) : List.of();
        return new Update(time, inserted, removed, changes, channel);
    }

    /** An update has a row on each side, and the others one. */
    private static List<Change> changes(List<?> ops, List<Row> inserted, List<Row> removed) {
        Iterator<Row> news = inserted.iterator();
        Iterator<Row> olds = removed.iterator();
        List<Change> changes = new ArrayList<>();
        for (Object name : ops) {
            Op op = Decoder.constant(Op.class, (String) name);
            Row old = op == Op.INSERT ? null : olds.next();
            changes.add(new Change(op, op == Op.DELETE ? old : news.next()));
        }
        return List.copyOf(changes);
    }

    private Message message() {
        long time = in.fixed();
        String monitor = in.text();
        String channel = in.text();
        Object content = in.value();
        if (channel == null) {
            return new Message.Log(time, monitor, in.constant(Message.Level.class), (String) content);
        }
        return content instanceof Row event
                ? new Message.Event(time, monitor, channel, event)
                : new Message.Text(time, monitor, channel, (String) content);
    }

    private EnsueException refusal() {
        EnsueException.Kind kind = in.constant(EnsueException.Kind.class);
        String message = in.text();
        return switch (kind) {
            case RULES -> new RulesException(message, in.list(Diagnostic::read));
            case WOULD_DISCARD -> new WouldDiscardException(message, in.list(PartChange::read));
            default -> new EnsueException(kind, message);
        };
    }

    private static void log(Message message) {
        if (message instanceof Message.Log log) {
            LOG.log(
                    log.level() == null ? Logger.Level.INFO : log.level().counterpart,
                    log.monitor() + ": " + log.text());
        }
    }

    void throwWhatWentWrong(boolean isBatch) {
        if (thrownCount > 0 || !refusals.isEmpty()) {
            throwAll(isBatch);
        }
    }

    /** An {@link Error} comes first, then a refusal, then the rest. The others are suppressed in the one that is thrown. */
    private void throwAll(boolean isBatch) {
        List<Throwable> all = new ArrayList<>(
                thrown.stream().filter(Error.class::isInstance).limit(1).toList());
        if (!refusals.isEmpty()) {
            refusals.sort(Comparator.comparingInt(BatchException.Refusal::entry));
            all.add(isBatch ? new BatchException(refusals) : refusals.get(0).cause());
        }
        thrown.removeAll(all);
        if (!thrown.isEmpty()) {
            all.add(new CallbackException(thrown, thrownCount));
        }
        refusals.clear();
        thrown.clear();
        thrownCount = 0;
        Throwable first = all.remove(0);
        all.forEach(first::addSuppressed);
        if (first instanceof Error error) {
            throw error;
        }
        throw (RuntimeException) first;
    }
}
