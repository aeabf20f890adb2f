package stress;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * {@code Stress SEED WORKLOAD...} runs the workloads until its input ends. A wrong result ends it
 * with status 70. It answers these lines:
 *
 * <pre>
 * progress  waits until every thread has done another round, and gives the rounds so far
 * stall     the longest that a heartbeat thread was held up since the last question, in us
 * heap      the bytes that malloc has handed out, after a collection
 * add NAME  starts one more workload
 * exit      calls System.exit(42)
 * </pre>
 */
public class Stress {
    private static final List<AtomicLong> ROUNDS = new ArrayList<>();
    private static final AtomicLong LONGEST_STALL = new AtomicLong();
    private static Random seeds;

    interface Action {
        void run() throws Exception;
    }

    static Thread daemon(String name, long stackSize, Action action) {
        Thread thread = new Thread(null, () -> {
            try {
                action.run();
            } catch (Throwable failure) {
                failure.printStackTrace();
                Runtime.getRuntime().halt(70);
            }
        }, name, stackSize);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private static void add(String name) throws ReflectiveOperationException {
        Workload workload = (Workload) Class.forName("stress." + name).getDeclaredConstructor()
                .newInstance();
        Semaphore started = new Semaphore(0);
        for (int i = 0; i < workload.threads(); i++) {
            AtomicLong rounds = new AtomicLong();
            Random random = new Random(seeds.nextLong());
            ROUNDS.add(rounds);
            daemon(name + "-" + i, 0, () -> {
                for (;;) {
                    workload.step(random);
                    if (rounds.getAndIncrement() == 0) {
                        started.release();
                    }
                }
            });
        }
        started.acquireUninterruptibly(workload.threads());
    }

    /** For another program: takes the arguments of main, and only starts the workloads. */
    public static void beside(String[] args) throws ReflectiveOperationException {
        seeds = new Random(Long.parseLong(args[0]));
        for (int i = 1; i < args.length; i++) {
            add(args[i]);
        }
    }

    static void noteStall(long nanos) {
        LONGEST_STALL.accumulateAndGet(nanos, Math::max);
    }

    private static void heartbeat() {
        for (long last = System.nanoTime();;) {
            LockSupport.parkNanos(1_000_000);
            long now = System.nanoTime();
            noteStall(now - last - 1_000_000);
            last = now;
        }
    }

    private static long awaitProgress() throws InterruptedException {
        long[] before = ROUNDS.stream().mapToLong(AtomicLong::get).toArray();
        for (int i = 0; i < before.length; i++) {
            while (ROUNDS.get(i).get() == before[i]) {
                Thread.sleep(1);
            }
        }
        return ROUNDS.stream().mapToLong(AtomicLong::get).sum();
    }

    private static long answer(String line) throws Exception {
        if (line.startsWith("add ")) {
            add(line.substring(4));
            return 0;
        }
        switch (line) {
        case "progress":
            return awaitProgress();
        case "stall":
            return LONGEST_STALL.getAndSet(0) / 1000;
        case "heap":
            System.gc();
            return Native.mallocInUse();
        case "exit":
            System.exit(42);
            return 0;
        default:
            throw new IllegalArgumentException(line);
        }
    }

    public static void main(String[] args) throws Exception {
        seeds = new Random(Long.parseLong(args[0]));
        Native.mallocInUse();
        for (int i = 1; i < args.length; i++) {
            add(args[i]);
        }
        daemon("heartbeat", 0, Stress::heartbeat);
        System.out.println("READY");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null;) {
            System.out.println("= " + answer(line));
        }
    }
}
