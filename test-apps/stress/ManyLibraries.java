package stress;

import java.io.File;
import java.util.Arrays;
import java.util.Random;

/** Keeps all the libraries in -Dplugins=FOLDER loaded, and runs them. */
class ManyLibraries implements Workload {
    private final long[] libraries = Arrays.stream(new File(System.getProperty("plugins")).listFiles())
            .mapToLong(file -> Native.open(file.getPath())).toArray();

    @Override
    public void step(Random random) {
        long library = libraries[random.nextInt(libraries.length)];
        Workload.check(library != 0, "a library did not load");
        Workload.check(Native.call(library, 500_000) == 500_000, "a library's answer is wrong");
    }
}
