package stress;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Random;

/**
 * Loads, runs and unloads copies of the libraries in -Dplugins=FOLDER, deleting half of them while
 * they are loaded. They have thread-local storage, and other threads are inside malloc.
 */
class Libraries implements Workload {
    private final File[] plugins = new File(System.getProperty("plugins")).listFiles();

    Libraries() {
        Native.startMallocThread();
    }

    @Override
    public void step(Random random) throws Exception {
        Path copy = Paths.get("plugin-" + random.nextLong() + ".so").toAbsolutePath();
        Files.copy(plugins[random.nextInt(plugins.length)].toPath(), copy);
        long library = Native.open(copy.toString());
        Workload.check(library != 0, "a library did not load");
        if (random.nextBoolean()) {
            Files.delete(copy);
        }
        // Some stay long enough for their unwind tables to arrive.
        int rounds = random.nextInt(20) == 0 ? 100_000_000 : 200_000;
        Workload.check(Native.call(library, rounds) == rounds, "a library's answer is wrong");
        Native.close(library);
        Files.deleteIfExists(copy);
    }

    @Override
    public int threads() {
        return 2;
    }
}
