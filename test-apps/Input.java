import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.function.Consumer;

/** Reads standard input on a thread of its own, and ends the JVM when that is closed. */
final class Input {
    private Input() {}

    static void onEachLine(Consumer<String> handler) {
        Thread reader = new Thread(() -> {
            try (BufferedReader in = new BufferedReader(new InputStreamReader(System.in))) {
                for (String line; (line = in.readLine()) != null; ) {
                    handler.accept(line);
                }
            } catch (IOException e) {
                e.printStackTrace();
            }
            System.exit(0);
        }, "input");
        reader.setDaemon(true);
        reader.start();
    }
}
