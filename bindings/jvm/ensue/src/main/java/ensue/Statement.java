package ensue;

/**
 * A deployed statement. It stands for whichever has its module and name, so it stays good through a replacement or a
 * restore.
 *
 * @param name its {@code @name}, or one made up from its place in the module
 * @param isNamed whether it has an {@code @name}
 * @param schema of its rows; null if it never gives any
 */
public record Statement(String module, String name, boolean isNamed, Kind kind, Schema schema) {
    public enum Kind {
        SELECT,
        VIEW,
        MONITOR,
        OTHER
    }

    static Statement read(Decoder in) {
        return new Statement(in.text(), in.text(), in.flag(), in.constant(Kind.class), in.flag() ? in.schema() : null);
    }

    void write(Encoder out) {
        out.value(module).text(name);
    }
}
