import java.util.Random;

/** Two threads allocate under one monitor for the given milliseconds: CPU, GC and lock events. */
public class Churn {
    private static final Object LOCK = new Object();
    static volatile Object sink;

    static void work(long until) {
        Random random = new Random(1);
        while (System.nanoTime() < until) {
            synchronized (LOCK) {
                for (int i = 0; i < 200_000; i++) {
                    sink = new int[random.nextInt(100)];
                }
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        long until = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000;
        Thread worker = new Thread(() -> work(until), "w\u00f6rker \ud83d\ude00");
        worker.start();
        work(until);
        worker.join();
        System.gc();
    }
}
