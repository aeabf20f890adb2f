import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/** For programs that do what a test tells them: each line names a static method to call. */
final class Orders {
    /** Prints "DONE" and what the method returned, until standard input ends. */
    static void obey(Class<?> program) throws IOException, ReflectiveOperationException {
        System.out.println("READY");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null;) {
            System.out.println("DONE " + program.getDeclaredMethod(line).invoke(null));
        }
    }

    static void spin(long nanos) {
        for (long start = System.nanoTime(); System.nanoTime() - start < nanos;) {
            continue;
        }
    }
}
