import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/** Keeps one thread busy in {@code spin}, echoes standard input, and ends when that does. */
public class Spin {
    static volatile long sink;

    static void spin() {
        for (long x = 1;; x = x * 6364136223846793005L + 1) {
            sink = x;
        }
    }

    public static void main(String[] args) throws IOException {
        Thread spinner = new Thread(Spin::spin, "spinner");
        spinner.setDaemon(true);
        spinner.start();
        System.out.println("READY");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null;) {
            System.out.println(line);
        }
    }
}
