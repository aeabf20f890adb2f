import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/** Waits for locks, and answers with the nanoseconds that took. See {@link Orders}. */
public class Contending {
    static class Ledger {}

    interface Turn {
        /** Returns how long it waited. */
        long take() throws InterruptedException;
    }

    static ThreadFactory threads = Thread::new;
    static int holdMillis;

    static long contend(int count, int turns, Turn turn) throws InterruptedException {
        AtomicLong waited = new AtomicLong();
        Thread[] all = new Thread[count];
        for (int t = 0; t < count; t++) {
            all[t] = threads.newThread(() -> {
                try {
                    for (int i = 0; i < turns; i++) {
                        waited.addAndGet(turn.take());
                    }
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            });
            all[t].start();
        }
        for (Thread thread : all) {
            thread.join();
        }
        return waited.get();
    }

    static long monitor() throws InterruptedException {
        Ledger ledger = new Ledger();
        return contend(3, 1, () -> {
            long start = System.nanoTime();
            synchronized (ledger) {
                long waited = System.nanoTime() - start;
                Thread.sleep(holdMillis);
                return waited;
            }
        });
    }

    static long sleepUnder(Lock lock) throws InterruptedException {
        return contend(3, 1, () -> {
            long start = System.nanoTime();
            lock.lock();
            try {
                long waited = System.nanoTime() - start;
                Thread.sleep(holdMillis);
                return waited;
            } finally {
                lock.unlock();
            }
        });
    }

    /** Contends for four kinds of lock at once. */
    static List<Long> kinds(int millis) throws Exception {
        holdMillis = millis;
        List<Callable<Long>> kinds = Arrays.asList(Contending::monitor,
                () -> sleepUnder(new ReentrantLock()),
                () -> sleepUnder(new ReentrantReadWriteLock().writeLock()),
                () -> sleepUnder(new StampedLock().asWriteLock()));
        ExecutorService pool = Executors.newCachedThreadPool();
        List<Long> waited = new ArrayList<>();
        for (Future<Long> kind : pool.invokeAll(kinds)) {
            waited.add(kind.get());
        }
        pool.shutdown();
        return waited;
    }

    /** Loads the classes, which the program would time as waiting. */
    static List<Long> warm() throws Exception {
        return kinds(20);
    }

    static List<Long> measure() throws Exception {
        return kinds(500);
    }

    /** Five seconds of very many short waits: a fair lock makes every turn queue. */
    static long flood() throws InterruptedException {
        Lock lock = new ReentrantLock(true);
        long end = System.nanoTime() + 5000000000L;
        return contend(32, 1, () -> {
            long waited = 0;
            for (long start; (start = System.nanoTime()) < end;) {
                lock.lock();
                waited += System.nanoTime() - start;
                Orders.spin(5000);
                lock.unlock();
            }
            return waited;
        });
    }

    /** Waits in every way that is no contention, for over a second in all. */
    static long idle() throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        for (int i = 0; i < 4; i++) {
            pool.execute(() -> {});
        }
        Lock lock = new ReentrantLock();
        lock.lock();
        lock.newCondition().await(100, TimeUnit.MILLISECONDS);
        lock.unlock();
        new CountDownLatch(1).await(100, TimeUnit.MILLISECONDS);
        Ledger ledger = new Ledger();
        synchronized (ledger) {
            ledger.wait(100);
        }
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
        return 0;
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0 && args[0].equals("virtual")) {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            threads = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory")
                    .invoke(builder);
        }
        Orders.obey(Contending.class);
    }
}
