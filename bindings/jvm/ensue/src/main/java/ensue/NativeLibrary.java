package ensue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads the engine from the jar, or from the file that the system property {@code ensue.library} names. */
final class NativeLibrary {
    private static boolean isLoaded;

    private NativeLibrary() {}

    static synchronized void load() {
        if (isLoaded) {
            return;
        }
        String given = System.getProperty("ensue.library");
        if (given == null) {
            loadFromJar();
        } else {
            System.load(Path.of(given).toAbsolutePath().toString());
        }
        isLoaded = true;
    }

    /** A copy of its own lets each class loader have the library. */
    private static void loadFromJar() {
        String name = System.mapLibraryName("ensue_jvm");
        String resource = "native/" + System.getProperty("os.arch") + "/" + name;
        try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
            if (library == null) {
                throw new UnsatisfiedLinkError("Ensue's jar has no " + resource + ": build it on this platform");
            }
            Path copy = Files.createTempFile("ensue", name).toAbsolutePath();
            try {
                try (var out = Files.newOutputStream(copy)) {
                    library.transferTo(out);
                }
                System.load(copy.toString());
            } finally {
                if (!copy.toFile().delete()) {
                    copy.toFile().deleteOnExit();
                }
            }
        } catch (IOException cause) {
            var error = new UnsatisfiedLinkError("cannot unpack Ensue's native library: " + cause);
            error.initCause(cause);
            throw error;
        }
    }
}
