package ensue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Values for the {@code ?} or {@code ?:name} of a text. They are never read as EPL, and may be null. */
public record Parameters(List<?> positional, Map<String, ?> named) {
    public Parameters {
        positional = Collections.unmodifiableList(new ArrayList<>(positional));
        named = Collections.unmodifiableMap(new LinkedHashMap<>(named));
    }

    /** For each {@code ?}, in the order written. */
    public static Parameters of(Object... values) {
        return new Parameters(Arrays.asList(values), Map.of());
    }

    /** For each {@code ?:name}. */
    public static Parameters byName(Map<String, ?> values) {
        return new Parameters(List.of(), values);
    }

    void write(Encoder out) {
        out.count(positional.size());
        positional.forEach(out::value);
        out.count(named.size());
        named.forEach((name, value) -> out.text(name).field(name, value));
    }
}
