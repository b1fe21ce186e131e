package ensue;

import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** A row of output, or an event inside one. It is a copy that may be kept, even after the engine is closed. */
public final class Row {
    private final Schema schema;
    private final Object[] values;
    /** Null, or a map of the fields that the schema does not declare, or the whole event of a variant stream. */
    private final Object rest;

    private final Trace trace;

    record Trace(Causes causes, String explanation) {}

    Row(Schema schema, Object[] values, Object rest, Trace trace) {
        this.schema = schema;
        this.values = values;
        this.rest = rest;
        this.trace = trace;
    }

    public Schema schema() {
        return schema;
    }

    /** The number of columns. */
    public int size() {
        return values.length;
    }

    /** By its place in the schema, from 0. */
    public Object get(int column) {
        return values[column];
    }

    /**
     * By name. That may also be a field which the event had and its schema does not declare.
     *
     * @throws IllegalArgumentException if there is no such column
     */
    public Object get(String column) {
        int place = schema.indexOf(column);
        if (place >= 0) {
            return values[place];
        } else if (rest instanceof Row event) {
            return event.get(column);
        } else if (rest instanceof Map<?, ?> undeclared && undeclared.containsKey(column)) {
            return undeclared.get(column);
        }
        throw new IllegalArgumentException("there is no column `" + column + "` in " + schema);
    }

    /**
     * A column as an object of the class. Numbers are converted, but to a whole number only if nothing is lost.
     *
     * @throws ClassCastException if it does not fit
     */
    public <T> T get(String column, Class<T> type) {
        return Classes.convert(get(column), type);
    }

    /** A record whose components are the columns of the same names. */
    public <R extends Record> R as(Class<R> type) {
        return Classes.convert(this, type);
    }

    /** A new map of the columns in order, and then any undeclared fields. */
    public Map<String, Object> toMap() {
        Map<String, Object> columns = new LinkedHashMap<>();
        for (int i = 0; i < values.length; i++) {
            columns.put(schema.nameAt(i), values[i]);
        }
        Map<?, ?> others = rest == null ? Collections.emptyMap() : Accessors.fieldsOf(rest);
        others.forEach((name, value) -> columns.putIfAbsent(String.valueOf(name), value));
        return columns;
    }

    /** For a row of a variant stream, the event of its own type. For any other, the row itself. */
    public Row underlying() {
        return rest instanceof Row event ? event : this;
    }

    /**
     * The input events that a row of output derives from.
     *
     * @throws IllegalStateException unless the engine {@linkplain Settings#trackCauses tracks them}
     */
    public Causes causes() {
        if (trace == null) {
            throw new IllegalStateException("only rows of output have causes, and only with Settings.trackCauses");
        }
        return trace.causes;
    }

    /**
     * The way from those events through the rules to this row, drawn as a tree.
     *
     * @throws IllegalStateException unless the engine {@linkplain Settings#explainRows explains rows}
     */
    public String explanation() {
        if (trace == null || trace.explanation == null) {
            throw new IllegalStateException("only rows of output are explained, and only with Settings.explainRows");
        }
        return trace.explanation;
    }

    /** Causes do not count. */
    @Override
    public boolean equals(Object other) {
        return other instanceof Row row
                && schema.equals(row.schema)
                && Arrays.equals(values, row.values)
                && Objects.equals(rest, row.rest);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(values);
    }

    @Override
    public String toString() {
        return underlying().schema.name() + toMap();
    }
}
