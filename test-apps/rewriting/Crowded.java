import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryUsage;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;

/** Fills its Metaspace to 1 MB below -XX:MaxMetaspaceSize. */
public class Crowded {
    public static class Filler implements IntSupplier {
        @Override
        public int getAsInt() {
            return 1;
        }
    }

    private static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private static final List<Class<?>> kept = new ArrayList<>();

    private static long free() {
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Metaspace")) {
                MemoryUsage usage = pool.getUsage();
                return usage.getMax() - usage.getCommitted();
            }
        }
        throw new IllegalStateException("no Metaspace");
    }

    private static long fillTo(long bytesFree) throws Exception {
        byte[] bytes = Files.readAllBytes(
                Paths.get(Crowded.class.getResource("Crowded$Filler.class").toURI()));
        while (free() > bytesFree) {
            kept.add(new Loader().define(bytes));
        }
        return free();
    }

    static long fill() throws Exception {
        return fillTo(1 << 20);
    }

    /** Leaves less, and collects, which brings the JVM's counters up to date. */
    static long overfill() throws Exception {
        do {
            fillTo(700 << 10);
            System.gc();
        } while (free() > 700 << 10);
        return free();
    }

    static int work() {
        return kept.size();
    }

    public static void main(String[] args) throws Exception {
        Orders.obey(Crowded.class);
    }
}
