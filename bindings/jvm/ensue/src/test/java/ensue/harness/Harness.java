package ensue.harness;

import java.io.IOException;
import java.util.List;

/** Lets the tools that check and time the {@code ensue} program do the same to the jar. It uses only the public API. */
public final class Harness {
    private Harness() {}

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        switch (arguments.length == 0 ? "" : arguments[0]) {
            case "drive" -> new Drive().serve();
            case "bench" -> new Bench(List.of(arguments)).run();
            default -> throw new IllegalArgumentException("expected `drive` or `bench`");
        }
    }
}
