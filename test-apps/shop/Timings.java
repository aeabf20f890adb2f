package shop;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * With -Dshop.timings=FILE, the service's own record of each order, to check a profile against. An
 * order has five moments. Each is a System.nanoTime and the nanoseconds that the thread has so far
 * waited for a CPU, which on a busy machine would pass for part of the step that they fall in.
 */
final class Timings {
    enum Moment { START, LOCK, IO, IO_END, END }

    private static final String FILE = System.getProperty("shop.timings");

    private final Queue<long[]> orders = new ConcurrentLinkedQueue<>();
    private final ThreadLocal<RandomAccessFile> schedstat = new ThreadLocal<>();

    long[] begin() throws IOException {
        long[] order = new long[2 * Moment.values().length];
        mark(order, Moment.START);
        return order;
    }

    void mark(long[] order, Moment moment) throws IOException {
        if (FILE == null) {
            return;
        }
        order[2 * moment.ordinal()] = System.nanoTime();
        order[2 * moment.ordinal() + 1] = runQueueNanos();
        if (moment == Moment.END) {
            orders.add(order);
            // A pause often stops the thread in the read above, and is still part of the order.
            order[2 * moment.ordinal()] = System.nanoTime();
        }
    }

    private long runQueueNanos() throws IOException {
        if (schedstat.get() == null) {
            schedstat.set(new RandomAccessFile("/proc/thread-self/schedstat", "r"));
        }
        byte[] line = new byte[80];
        schedstat.get().seek(0);
        int length = schedstat.get().read(line);
        return Long.parseLong(new String(line, 0, length, StandardCharsets.US_ASCII).split(" ")[1]);
    }

    /** Writes a line for each order since the last call. */
    void write() throws IOException {
        if (FILE == null) {
            return;
        }
        try (PrintWriter out = new PrintWriter(FILE, "UTF-8")) {
            for (long[] order; (order = orders.poll()) != null; out.println()) {
                for (long value : order) {
                    out.print(value + " ");
                }
            }
        }
    }
}
