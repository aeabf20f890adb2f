import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.function.Consumer;

/** The threads of a test app. One reads standard input, and ends the JVM when that is closed. */
final class Input {
    interface Task {
        void run() throws Exception;
    }

    private Input() {}

    static void orDie(Task task) {
        try {
            task.run();
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    /** Starts a thread that does the task for as long as the JVM lives. */
    static void repeat(String name, Task task) {
        Thread thread = new Thread(() -> {
            for (;;) {
                orDie(task);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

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
