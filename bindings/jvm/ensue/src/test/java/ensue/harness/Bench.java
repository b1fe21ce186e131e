package ensue.harness;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.ObjectMapper;
import ensue.Batch;
import ensue.Engine;
import ensue.Row;
import ensue.Schema;
import ensue.Sender;
import ensue.Statement;
import ensue.Update;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Times rules on events that are already arrays of boxed values, which is how Esper is given them, or else records. A listener on each named
 * statement counts the inserted rows and adds up their columns.
 */
final class Bench {
    /** The best of these counts. One more pass times each call. */
    private static final int PASSES = 4;

    private final ObjectMapper json = new ObjectMapper();
    private final int batchSize = Integer.parseInt(System.getenv().getOrDefault("ENSUE_BATCH", "1"));
    private final boolean makesRecords = "records".equals(System.getenv("ENSUE_EVENTS"));
    private final String rules;
    private final List<Schema> types;
    private final List<Class<?>> classes = new ArrayList<>();
    private final Event[] events;

    private record Event(int type, long time, Object fields) {}

    Bench(List<String> arguments) throws IOException, ReflectiveOperationException {
        rules = Files.readString(Path.of(after(arguments, "--json")));
        try (Engine engine = new Engine()) {
            engine.deploy("rules", rules);
            types = engine.eventTypes();
        }
        for (Schema type : types) {
            classes.add(makesRecords ? Records.of(type) : Object[].class);
        }
        events = read(after(arguments, "--input"), after(arguments, "--type-field"), after(arguments, "--time"));
    }

    private static String after(List<String> arguments, String option) {
        int place = arguments.indexOf(option);
        if (place < 0 || place + 1 == arguments.size()) {
            throw new IllegalArgumentException("expected a value after " + option);
        }
        return arguments.get(place + 1);
    }

    /** JSON Lines, in which each object names its type first. */
    private Event[] read(String file, String typeField, String timeField)
            throws IOException, ReflectiveOperationException {
        List<Constructor<?>[]> constructors =
                classes.stream().map(Class::getDeclaredConstructors).toList();
        List<String> names = types.stream().map(Schema::name).toList();
        List<Event> all = new ArrayList<>();
        try (JsonParser in = json.createParser(new File(file))) {
            while (in.nextToken() == JsonToken.START_OBJECT) {
                if (!typeField.equals(in.nextFieldName())) {
                    throw new IOException("event " + (all.size() + 1) + " does not start with " + typeField);
                }
                int type = names.indexOf(in.nextTextValue());
                Schema schema = types.get(type);
                Object[] fields = new Object[schema.fields().size()];
                for (String name = in.nextFieldName(); name != null; name = in.nextFieldName()) {
                    int place = schema.indexOf(name);
                    in.nextToken();
                    fields[place] = switch (schema.fields().get(place).type()) {
                        case "double" -> in.getDoubleValue();
                        case "long" -> in.getLongValue();
                        case "int" -> in.getIntValue();
                        default -> in.getText();
                    };
                }
                Object event = makesRecords ? constructors.get(type)[0].newInstance(fields) : fields;
                all.add(new Event(type, (Long) fields[schema.indexOf(timeField)], event));
            }
        }
        return all.toArray(Event[]::new);
    }

    void run() throws IOException {
        long best = Long.MAX_VALUE;
        for (int i = 0; i < PASSES; i++) {
            try (Pass pass = new Pass()) {
                long start = System.nanoTime();
                for (int from = 0; from < events.length; from += batchSize) {
                    pass.send(from);
                }
                best = Math.min(best, System.nanoTime() - start);
            }
        }
        try (Pass pass = new Pass()) {
            long[] took = new long[(events.length + batchSize - 1) / batchSize];
            for (int call = 0; call < took.length; call++) {
                long start = System.nanoTime();
                pass.send(call * batchSize);
                took[call] = System.nanoTime() - start;
            }
            Arrays.sort(took);
            Map<String, Object> figures = new LinkedHashMap<>();
            figures.put("events", events.length);
            figures.put("outputs", pass.outputs);
            figures.put("checksum", pass.checksum);
            figures.put("events_per_second", Math.round(events.length * 1e9 / best));
            figures.put("p50_ns", took[took.length / 2]);
            figures.put("p99_ns", took[(int) (took.length * 0.99)]);
            figures.put("p999_ns", took[(int) (took.length * 0.999)]);
            figures.put("max_ns", took[took.length - 1]);
            figures.put("deploy_ms", pass.deployNanos / 1e6);
            System.out.println(json.writeValueAsString(figures));
        }
    }

    private final class Pass implements AutoCloseable {
        private final Engine engine = new Engine();
        private final Batch batch = engine.batch();
        private final List<Sender<Object>> senders = new ArrayList<>();
        private final long deployNanos;
        private long outputs;
        private double checksum;

        Pass() {
            long start = System.nanoTime();
            engine.deploy("rules", rules);
            deployNanos = System.nanoTime() - start;
            engine.onFailure(failure -> {
                throw new IllegalStateException(failure.toString());
            });
            engine.statements().stream().filter(Statement::isNamed).forEach(it -> engine.subscribe(it, this::add));
            for (int type = 0; type < types.size(); type++) {
                senders.add(sender(type));
            }
            System.gc();
        }

        @SuppressWarnings("unchecked")
        private Sender<Object> sender(int type) {
            return (Sender<Object>) engine.sender(types.get(type).name(), classes.get(type));
        }

        /** One call's worth of events. */
        void send(int from) {
            if (batchSize == 1) {
                senders.get(events[from].type).sendAt(events[from].time, events[from].fields);
                return;
            }
            for (int i = from; i < Math.min(from + batchSize, events.length); i++) {
                batch.addAt(events[i].time, senders.get(events[i].type), events[i].fields);
            }
            batch.send();
        }

        private void add(Update update) {
            for (Row row : update.inserted()) {
                outputs++;
                for (int column = 0; column < row.size(); column++) {
                    Object value = row.get(column);
                    checksum +=
                            value instanceof Number n ? n.doubleValue() : value instanceof String s ? s.length() : 0;
                }
            }
        }

        @Override
        public void close() {
            engine.close();
        }
    }
}
