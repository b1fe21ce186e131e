package ensue.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import ensue.Engine;
import ensue.EnsueException;
import ensue.Row;
import ensue.Statement;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Calendar;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One JSON command a line in, and one reply a line out, as {@code ensue drive} has them for EPL. */
final class Drive {
    /** No double needs more digits than this to be told from its neighbours. */
    private static final int DOUBLE_DIGITS = 17;

    private final ObjectMapper json = JsonMapper.builder()
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
            .build();
    /** By statement, and then by {@code new} or {@code old}. */
    private final Map<String, Map<String, List<Object>>> outputs = new LinkedHashMap<>();

    private final List<String> failures = new ArrayList<>();
    private Engine engine = start();
    private int deployments;

    void serve() throws IOException {
        var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var out = new PrintStream(System.out, true, UTF_8);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.println(json.writeValueAsString(answer(line)));
        }
    }

    private Engine start() {
        Engine fresh = new Engine();
        fresh.onFailure(failure -> failures.add(failure.toString()));
        return fresh;
    }

    /** Only a refusal is an error in the reply. Anything else ends the program, so that it cannot pass for one. */
    private Map<String, Object> answer(String line) throws IOException {
        outputs.clear();
        failures.clear();
        Map<String, Object> reply = new LinkedHashMap<>();
        try {
            obey(json.readTree(line), reply);
        } catch (EnsueException refusal) {
            return Map.of("error", refusal.getMessage());
        }
        if (!outputs.isEmpty()) {
            reply.put("out", outputs);
        }
        if (!failures.isEmpty()) {
            reply.put("failures", failures);
        }
        return reply;
    }

    private void obey(JsonNode command, Map<String, Object> reply) throws IOException {
        if (command.has("reset")) {
            engine.close();
            engine = start();
        } else if (command.has("deploy")) {
            deploy(
                    command.path("id").asText("deployment " + ++deployments),
                    command.get("deploy").asText());
        } else if (command.has("undeploy")) {
            engine.undeploy(command.get("undeploy").asText());
        } else if (command.has("send")) {
            engine.send(command.get("send").asText(), command.has("event") ? read(command.get("event")) : Map.of());
        } else if (command.has("time")) {
            engine.advanceTo(command.get("time").asLong());
        } else if (command.has("rows")) {
            String name = command.get("rows").asText();
            var first = engine.statements().stream()
                    .filter(it -> it.name().equals(name))
                    .findFirst();
            reply.put("rows", shown(first.map(engine::rows).orElseGet(() -> engine.rows(name))));
        } else if (command.has("query")) {
            reply.put("rows", shown(engine.query(command.get("query").asText())));
        } else {
            throw new IllegalArgumentException("not a command: " + command);
        }
    }

    private void deploy(String module, String text) {
        engine.deploy(module, text);
        for (Statement statement : engine.statements()) {
            if (statement.module().equals(module) && statement.isNamed()) {
                engine.subscribe(statement, update -> {
                    update.inserted().forEach(row -> note(statement, "new", row));
                    update.removed().forEach(row -> note(statement, "old", row));
                });
            }
        }
    }

    private void note(Statement statement, String side, Row row) {
        outputs.computeIfAbsent(statement.name(), name -> new LinkedHashMap<>())
                .computeIfAbsent(side, name -> new ArrayList<>())
                .add(shown(row));
    }

    /** A fraction is a double unless that would lose digits. */
    private Object read(JsonNode node) throws IOException {
        if (node.isObject()) {
            Map<String, Object> fields = new LinkedHashMap<>();
            for (Map.Entry<String, JsonNode> field : node.properties()) {
                fields.put(field.getKey(), read(field.getValue()));
            }
            return fields;
        } else if (node.isArray()) {
            List<Object> items = new ArrayList<>();
            for (JsonNode item : node) {
                items.add(read(item));
            }
            return items;
        }
        Object plain = json.treeToValue(node, Object.class);
        return plain instanceof BigDecimal exact && exact.precision() <= DOUBLE_DIGITS
                ? (Object) exact.doubleValue()
                : plain;
    }

    /** The protocol has a row as its declared columns, and a date as milliseconds. */
    private static Object shown(Object value) {
        Map<String, Object> fields = new LinkedHashMap<>();
        if (value instanceof Row row) {
            row.schema().fields().forEach(field -> fields.put(field.name(), shown(row.get(field.name()))));
            return fields;
        } else if (value instanceof Map<?, ?> map) {
            map.forEach((key, item) -> fields.put(String.valueOf(key), shown(item)));
            return fields;
        } else if (value instanceof List<?> items) {
            return items.stream().map(Drive::shown).toList();
        } else if (value instanceof Date date) {
            return date.getTime();
        } else if (value instanceof Calendar calendar) {
            return calendar.getTimeInMillis();
        } else if (value instanceof ZonedDateTime date) {
            return date.toInstant().toEpochMilli();
        } else if (value instanceof LocalDateTime date) {
            return shown(date.atZone(ZoneOffset.UTC));
        } else if (value instanceof LocalDate day) {
            return shown(day.atStartOfDay());
        } else if (value instanceof LocalTime time) {
            return shown(time.atDate(LocalDate.EPOCH));
        }
        return value;
    }
}
