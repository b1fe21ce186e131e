package ensue;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/** Reads what the native code has written. Nothing that it gives refers to the engine. */
final class Decoder {
    private static final VarHandle SHORTS = view(short[].class);
    private static final VarHandle INTS = view(int[].class);
    private static final VarHandle LONGS = view(long[].class);

    private final Dates dates;
    /** By number. Each is described where it is first used. */
    private final List<Schema> schemas = new ArrayList<>();

    private byte[] bytes;
    private int at;

    Decoder(Dates dates) {
        this.dates = dates;
    }

    private static VarHandle view(Class<?> array) {
        return MethodHandles.byteArrayViewVarHandle(array, ByteOrder.LITTLE_ENDIAN);
    }

    void start(byte[] notes) {
        bytes = notes;
        at = 0;
    }

    boolean hasMore() {
        return at < bytes.length;
    }

    private int skip(int length) {
        at += length;
        return at - length;
    }

    byte tag() {
        return bytes[at++];
    }

    int count() {
        return (int) INTS.get(bytes, skip(Integer.BYTES));
    }

    long fixed() {
        return (long) LONGS.get(bytes, skip(Long.BYTES));
    }

    boolean flag() {
        return tag() == Wire.TRUE;
    }

    /** Which may be null. */
    String text() {
        return (String) value();
    }

    /** Which may be null. */
    <E extends Enum<E>> E constant(Class<E> type) {
        String name = text();
        return name == null ? null : constant(type, name);
    }

    static <E extends Enum<E>> E constant(Class<E> type, String name) {
        return Enum.valueOf(type, name.toUpperCase(Locale.ROOT));
    }

    <T> List<T> list(Function<Decoder, T> item) {
        int count = count();
        List<T> items = new ArrayList<>(count);
        while (items.size() < count) {
            items.add(item.apply(this));
        }
        return Collections.unmodifiableList(items);
    }

    List<Row> rows() {
        int count = count();
        if (count <= 1) {
            return count == 0 ? List.of() : List.of(row());
        }
        Row[] rows = new Row[count];
        Arrays.setAll(rows, i -> row());
        return List.of(rows);
    }

    Row row() {
        return tag() == Wire.ROW ? plainRow(null) : tracedRow();
    }

    private Row plainRow(Row.Trace trace) {
        Schema schema = schema();
        return new Row(schema, values(schema.size()), tag() == Wire.NULL ? null : again(), trace);
    }

    /** The value whose tag has just been read. */
    private Object again() {
        at--;
        return value();
    }

    private Row tracedRow() {
        long omitted = fixed();
        List<Long> ids = ((List<?>) value()).stream().map(Long.class::cast).toList();
        Row.Trace trace = new Row.Trace(new Causes(ids, omitted), text());
        tag();
        return plainRow(trace);
    }

    Schema schema() {
        int number = count();
        if (number == schemas.size()) {
            schemas.add(new Schema(text(), list(in -> new Schema.Field(in.text(), in.text()))));
        }
        return schemas.get(number);
    }

    Object[] values(int count) {
        Object[] values = new Object[count];
        for (int i = 0; i < count; i++) {
            values[i] = value();
        }
        return values;
    }

    Object value() {
        byte tag = tag();
        if (tag == Wire.TEXT) {
            return string();
        } else if (tag == Wire.LONG) {
            return fixed();
        } else if (tag == Wire.DOUBLE) {
            return Double.longBitsToDouble(fixed());
        } else if (tag == Wire.INT) {
            return count();
        }
        return rareValue(tag);
    }

    private Object rareValue(byte tag) {
        return switch (tag) {
            case Wire.NULL -> null;
            case Wire.FALSE, Wire.TRUE -> tag == Wire.TRUE;
            case Wire.BYTE -> tag();
            case Wire.SHORT -> (short) SHORTS.get(bytes, skip(Short.BYTES));
            case Wire.FLOAT -> Float.intBitsToFloat(count());
            case Wire.CHAR -> character(string());
            case Wire.BIG_INTEGER -> new BigInteger(sized());
            case Wire.DECIMAL -> new BigDecimal(new BigInteger(sized()), Math.toIntExact(fixed()));
            case Wire.DATE -> dates.of(fixed(), text());
            case Wire.LIST -> list(Decoder::value);
            case Wire.MAP -> map();
            case Wire.ROW -> plainRow(null);
            case Wire.TRACED_ROW -> tracedRow();
            case Wire.BYTES -> sized();
            default -> throw new IllegalStateException("no value has the tag " + tag);
        };
    }

    /** The engine's {@code char} is a code point, which may not fit Java's. */
    private static Object character(String text) {
        return text.length() == 1 ? (Object) text.charAt(0) : text;
    }

    private String string() {
        int length = count();
        return new String(bytes, skip(length), length, StandardCharsets.UTF_8);
    }

    private byte[] sized() {
        int start = skip(count());
        return Arrays.copyOfRange(bytes, start, at);
    }

    private Map<Object, Object> map() {
        Map<Object, Object> entries = new LinkedHashMap<>();
        for (int left = count(); left > 0; left--) {
            entries.put(value(), value());
        }
        return Collections.unmodifiableMap(entries);
    }
}
