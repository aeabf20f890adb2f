import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Random;

/**
 * Times its own three methods by the thread's CPU clock. "go" starts them, and "stop" prints their
 * times, then how often Thread.getStackTrace found each. Two are counted loops, in which the
 * compiler puts no safepoint poll when the collector is Serial.
 */
public class SelfTimed {
    static final String[] NAMES = {"longLoop", "shortLoop", "polling"};
    static final long[] nanos = new long[3];
    static final int[] sightings = new int[4]; // the last counts every look
    static volatile boolean going;
    static volatile long sink;

    static long longLoop(long x, int n) {
        for (int i = 0; i < n; i++) {
            x = (x ^ x >>> 7) * 0x9e3779b97f4a7c15L + i;
        }
        return x;
    }

    static long shortLoop(long x, int n) {
        for (int i = 0; i < n; i++) {
            x = (x ^ x >>> 9) * 0xbf58476d1ce4e5b9L + i;
        }
        return x;
    }

    static long polling(long x, long n) {
        while (n-- > 0 && going) {
            x = (x ^ x >>> 11) * 0x94d049bb133111ebL + n;
        }
        return x;
    }

    static void round(ThreadMXBean clock, Random random, int scale) {
        long start = clock.getCurrentThreadCpuTime();
        sink = longLoop(sink, random.nextInt(5 * scale));
        long first = clock.getCurrentThreadCpuTime();
        sink = shortLoop(sink, random.nextInt(3 * scale));
        long second = clock.getCurrentThreadCpuTime();
        sink = polling(sink, random.nextInt(2 * scale));
        long third = clock.getCurrentThreadCpuTime();
        nanos[0] += first - start;
        nanos[1] += second - first;
        nanos[2] += third - second;
    }

    static void watch(Thread worker) {
        while (going) {
            StackTraceElement[] stack = worker.getStackTrace();
            for (int i = 0; i < NAMES.length && stack.length > 0; i++) {
                sightings[i] += stack[0].getMethodName().equals(NAMES[i]) ? 1 : 0;
            }
            sightings[3] += 1;
            java.util.concurrent.locks.LockSupport.parkNanos(3_000_000);
        }
    }

    public static void main(String[] args) throws Exception {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        Random random = new Random(1);
        Thread worker = Thread.currentThread();
        int scale = Integer.parseInt(args[0]);
        Input.onEachLine(line -> {
            going = !line.equals("stop");
            if (line.equals("watch")) {
                new Thread(() -> watch(worker)).start();
            }
        });
        System.out.println("READY");
        for (;;) {
            while (!going) {
                Thread.sleep(5);
            }
            while (going) {
                round(clock, random, scale);
            }
            System.out.printf("TIMES %d %d %d%n", nanos[0], nanos[1], nanos[2]);
            System.out.printf("SEEN %d %d %d %d%n", sightings[0], sightings[1], sightings[2], sightings[3]);
            java.util.Arrays.fill(nanos, 0);
        }
    }
}
