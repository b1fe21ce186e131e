package ensue;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The names and types of an event's fields, or of a statement's columns. */
public final class Schema {
    private final String name;
    private final List<Field> fields;
    private final String[] names;
    private final Map<String, Integer> places = new HashMap<>();

    /** The type is as {@code create schema} writes it, such as {@code int} or {@code string[]}. */
    public record Field(String name, String type) {}

    Schema(String name, List<Field> fields) {
        this.name = name;
        this.fields = fields;
        names = fields.stream().map(Field::name).toArray(String[]::new);
        for (int i = 0; i < names.length; i++) {
            places.putIfAbsent(names[i], i);
        }
    }

    /** It is empty for the rows of a select. */
    public String name() {
        return name;
    }

    public List<Field> fields() {
        return fields;
    }

    /** The field's place from 0, or -1 if there is none of that name. */
    public int indexOf(String field) {
        return places.getOrDefault(field, -1);
    }

    int size() {
        return names.length;
    }

    /** For messages, so it has an answer even past the last field. */
    String nameAt(int place) {
        return place < names.length ? names[place] : "#" + place;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Schema schema && name.equals(schema.name) && fields.equals(schema.fields);
    }

    @Override
    public int hashCode() {
        return 31 * name.hashCode() + fields.hashCode();
    }

    @Override
    public String toString() {
        return fields.stream().map(it -> it.name + " " + it.type).collect(Collectors.joining(", ", name + "(", ")"));
    }
}
