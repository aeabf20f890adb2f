import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryUsage;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Fills its heap or its Metaspace when told to. Each line of input is one letter, and is echoed
 * once done. Reading and echoing allocate nothing, so they work on a full heap.
 */
public class Limited {
    static class Filler {}

    /** Defines Filler again and again, each time under another name of the same length. */
    static class Loader extends ClassLoader {
        final String code;
        int count = 100_000;

        Loader() throws IOException {
            code = new String(Files.readAllBytes(
                Paths.get(System.getProperty("java.library.path"), "Limited$Filler.class")),
                "ISO-8859-1");
        }

        void defineOne() throws IOException {
            byte[] bytes = code.replace("Filler", Integer.toString(count++)).getBytes("ISO-8859-1");
            defineClass(null, bytes, 0, bytes.length);
        }
    }

    static Object[] kept;
    static Loader loader;
    static volatile Object garbage;

    static void fillHeap() {
        for (int size = 4096; size > 0; size /= 8) {
            try {
                for (;;) {
                    Object[] link = new Object[size];
                    link[0] = kept;
                    kept = link;
                }
            } catch (OutOfMemoryError full) {
                // Smaller arrays may still fit.
            }
        }
    }

    /** Keeps all but 4 MB of the heap, and fills those with garbage again and again. */
    static void churn() {
        fillHeap();
        for (int freed = 0; freed < 1 << 20; kept = (Object[]) kept[0]) {
            freed += kept.length;
        }
        Thread thread = new Thread(() -> {
            for (;;) {
                garbage = new byte[1024];
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    /** Stops just short of an OutOfMemoryError. */
    static void fillMetaspace() throws IOException {
        loader = new Loader();
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            while (pool.getName().equals("Metaspace")) {
                MemoryUsage usage = pool.getUsage();
                if (usage.getMax() - usage.getCommitted() < 200 << 10) {
                    break;
                }
                loader.defineOne();
            }
        }
        System.gc();
    }

    public static void main(String[] args) throws IOException {
        FileInputStream in = new FileInputStream(FileDescriptor.in);
        FileOutputStream out = new FileOutputStream(FileDescriptor.out);
        out.write("READY".getBytes());
        out.write('\n');
        for (int letter; (letter = in.read()) >= 0;) {
            if (letter == 'h') {
                fillHeap();
            } else if (letter == 'c') {
                churn();
            } else if (letter == 'm') {
                fillMetaspace();
            } else if (letter == 'f') {
                kept = null;
                System.gc();
            }
            out.write(letter);
        }
        kept = null;
    }
}
