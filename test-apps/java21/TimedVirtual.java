import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;

/** Spans on virtual threads, whose carriers have other work meanwhile. See {@link Orders}. */
public class TimedVirtual {
    static final LongAdder away = new LongAdder();

    static void nap() throws InterruptedException {
        long start = System.nanoTime();
        Thread.sleep(10);
        away.add(System.nanoTime() - start);
    }

    static Void handle() throws InterruptedException {
        for (int i = 0; i < 3; i++) {
            nap();
        }
        return null;
    }

    static Void decoy() throws InterruptedException {
        for (int i = 0; i < 20; i++) {
            Orders.spin(2000000);
            Thread.sleep(1);
        }
        return null;
    }

    /** Parks 6,000 virtual threads of an executor, and as many that belong to none. */
    static int crowd() {
        var threads = Executors.newVirtualThreadPerTaskExecutor();
        var never = new Semaphore(0);
        for (int i = 0; i < 6000; i++) {
            threads.execute(never::acquireUninterruptibly);
            Thread.startVirtualThread(never::acquireUninterruptibly);
        }
        return 12000;
    }

    /** Makes 40 calls of {@code handle}, and returns the nanoseconds that they slept. */
    static long serve() {
        away.reset();
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            threads.submit(TimedVirtual::decoy);
            for (int i = 0; i < 40; i++) {
                threads.submit(TimedVirtual::handle);
            }
        }
        return away.sum();
    }

    static void hop() {
        Thread.yield();
    }

    static int flood() {
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int t = 0; t < 100; t++) {
                threads.execute(() -> {
                    for (int i = 0; i < 4000; i++) {
                        hop();
                    }
                });
            }
        }
        return 400000;
    }

    public static void main(String[] args) throws Exception {
        Orders.obey(TimedVirtual.class);
    }
}
