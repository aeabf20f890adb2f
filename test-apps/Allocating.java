import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Allocates, and answers with the bytes that the JVM counted. See {@link Orders}. */
public class Allocating {
    static class Pair {
        long left;
        long right;
    }

    static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final List<Object> kept = new ArrayList<>(300000);
    static volatile Object sink;

    static long counter() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static long small() {
        long before = counter();
        for (int i = 0; i < 20000000; i++) {
            sink = new Pair();
        }
        return counter() - before;
    }

    /** Sizes around the sampling interval, where a wrong weight shows most. */
    static long medium() {
        long before = counter();
        for (int i = 0; i < 15000; i++) {
            sink = new byte[10000 + i % 10 * 12000];
        }
        return counter() - before;
    }

    static long large() {
        long before = counter();
        for (int i = 0; i < 100; i++) {
            sink = new String[1000000];
        }
        return counter() - before;
    }

    static long leak() {
        long before = counter();
        for (int i = 0; i < 100000; i++) {
            kept.add(new long[126]);
        }
        return counter() - before;
    }

    static long litter() {
        for (int i = 0; i < 20000; i++) {
            sink = new int[250];
        }
        sink = null;
        return 0;
    }

    static boolean claim() {
        return Inspect.claimAllocationSampling();
    }

    public static void main(String[] args) throws Exception {
        Orders.obey(Allocating.class);
    }
}
