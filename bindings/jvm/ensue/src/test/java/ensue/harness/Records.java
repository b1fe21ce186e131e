package ensue.harness;

import ensue.Schema;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;

/** Makes the record that a program would have declared for a schema of numbers and strings. */
final class Records {
    private Records() {}

    static Class<?> of(Schema schema) throws IOException, IllegalAccessException {
        String name = schema.name() + "Record";
        String components = schema.fields().stream()
                .map(field -> field.type().replace("string", "String") + " " + field.name())
                .collect(Collectors.joining(", "));
        Path folder = Files.createTempDirectory("records");
        Path source = folder.resolve(name + ".java");
        Path compiled = folder.resolve(name + ".class");
        try {
            Files.writeString(source, "package ensue.harness; record " + name + "(" + components + ") {}");
            ToolProvider.getSystemJavaCompiler().run(null, null, null, source.toString());
            return MethodHandles.lookup().defineClass(Files.readAllBytes(compiled));
        } finally {
            Files.deleteIfExists(source);
            Files.deleteIfExists(compiled);
            Files.delete(folder);
        }
    }
}
