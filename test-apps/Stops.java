import java.util.concurrent.locks.LockSupport;

/** Makes the JVM stop its threads in the way that the argument names. */
public class Stops {
    static volatile Object sink;
    static volatile long total;
    static int rounds = 1000;

    /** Under the Serial collector, C2 puts no safepoint poll in a loop that counts an int. */
    static long checksum(int count) {
        long sum = 1;
        for (int i = 0; i < count; i++) sum = sum * 31 + (sum >>> 7 ^ i);
        return sum;
    }

    static void handle() {
        for (int i = 0; i < 200; i++) sink = new byte[8192];
    }

    static void dumpThreads() {
        sink = Thread.getAllStackTraces();
    }

    static void parkDeep(int depth) {
        if (depth > 0) parkDeep(depth - 1);
        while (true) LockSupport.park();
    }

    static void repeat(String name, int restMillis, Runnable work) {
        Thread thread = new Thread(() -> {
            while (true) {
                work.run();
                LockSupport.parkNanos(restMillis * 1_000_000L);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("loop")) {
            for (int i = 0; i < 20_000; i++) total = checksum(rounds);
            repeat("summer", 100, () -> total = checksum(150_000_000));
            repeat("worker", 5, Stops::handle);
        } else if (args[0].equals("dump")) {
            for (int i = 0; i < 100; i++) repeat("deep-" + i, 0, () -> parkDeep(900));
            repeat("monitor", 100, Stops::dumpThreads);
        } else {
            Object[] live = new Object[2_000_000];
            for (int i = 0; i < live.length; i++) live[i] = new long[2];
            repeat("worker", 0, () -> {
                handle();
                total = live.length;
            });
        }
        System.out.println("READY");
        System.in.read();
    }
}
