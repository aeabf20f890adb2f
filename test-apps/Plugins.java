import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/**
 * Runs native libraries on command: "load PATH", "run MILLISECONDS" of CPU time in the library's
 * {@code plugin_work}, and "unload". It answers each with "DONE".
 */
public class Plugins {
    static native long load(String path);

    static native void run(long library, int milliseconds);

    static native void unload(long library);

    public static void main(String[] args) throws IOException {
        System.loadLibrary("plugins");
        System.out.println("READY");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        long library = 0;
        for (String line; (line = in.readLine()) != null;) {
            String[] words = line.split(" ", 2);
            if (words[0].equals("load")) {
                library = load(words[1]);
            } else if (words[0].equals("run")) {
                run(library, Integer.parseInt(words[1]));
            } else {
                unload(library);
            }
            System.out.println(library == 0 ? "FAILED" : "DONE");
        }
    }
}
