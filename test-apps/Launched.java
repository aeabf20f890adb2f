import java.io.File;
import java.nio.file.Files;

/** Burns some CPU, reports whether the JVM has a child process, and exits with a given status. */
public class Launched {
    static volatile long sink;

    static void burn() {
        for (long i = 0; i < 20_000_000; i++) {
            sink += i;
        }
    }

    static String children() throws Exception {
        StringBuilder found = new StringBuilder();
        String self = new File("/proc/self").getCanonicalFile().getName();
        for (File process : new File("/proc").listFiles((folder, name) -> name.matches("\\d+"))) {
            try {
                String stat = new String(Files.readAllBytes(new File(process, "stat").toPath()));
                if (stat.substring(stat.lastIndexOf(')')).split(" ")[2].equals(self)) {
                    found.append(stat);
                }
            } catch (java.io.IOException ended) {
                continue;
            }
        }
        return found.toString();
    }

    public static void main(String[] args) throws Exception {
        burn();
        System.out.println("children: [" + children() + "]");
        System.exit(Integer.parseInt(args[0]));
    }
}
