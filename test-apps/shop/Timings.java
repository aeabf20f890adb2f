package shop;

import java.io.IOException;
import java.io.PrintWriter;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The service's own record of each order, in System.nanoTime, to check a profile against. */
final class Timings {
    private final Queue<long[]> orders = new ConcurrentLinkedQueue<>();

    void add(long start, long lockStart, long ioStart, long end) {
        orders.add(new long[] {start, lockStart, ioStart, end});
    }

    /** Writes the orders since the last call. */
    void drainTo(String file) throws IOException {
        try (PrintWriter out = new PrintWriter(file, "UTF-8")) {
            out.println("start,lock_start,io_start,end");
            for (long[] order; (order = orders.poll()) != null; ) {
                out.println(order[0] + "," + order[1] + "," + order[2] + "," + order[3]);
            }
        }
    }
}
