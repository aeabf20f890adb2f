import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Deadlocks, and long waits that are none. Each line of input starts the threads of one scene, whose
 * names begin with the scene's. "gc" only collects garbage, which moves the locks.
 */
public final class Deadlocked {
    static final class Account {}

    static final class Ledger {}

    public static void main(String[] args) throws Exception {
        Scanner input = new Scanner(System.in);
        System.out.println("READY");
        while (input.hasNextLine()) {
            for (String scene : input.nextLine().split(" "))
                begin(scene);
            Thread.sleep(200);
            System.out.println("BEGUN");
        }
    }

    private static void begin(String scene) throws Exception {
        Object account = new Account(), ledger = new Ledger();
        Lock lock = new ReentrantLock(), write = new ReentrantReadWriteLock().writeLock();
        switch (scene) {
        case "monitors":
            ring(scene, account, ledger);
            Thread.sleep(100);
            start("monitors-behind", () -> hold(account, () -> null));
            break;
        case "locks":
            ring(scene, lock, write);
            break;
        case "mixed":
            ring(scene, account, lock, Ledger.class);
            break;
        case "notified":
            notifyUnderAnotherLock(account, ledger);
            break;
        case "timed":
            waitWithTimeout(lock, write);
            break;
        case "chain":
            start("chain-0", () -> hold(account, Deadlocked::sleep));
            Thread.sleep(50);
            start("chain-1", () -> hold(lock, () -> hold(account, () -> null)));
            Thread.sleep(50);
            start("chain-2", () -> hold(ledger, () -> hold(lock, () -> null)));
            break;
        case "gc":
            System.gc();
            break;
        default:
            throw new IllegalArgumentException(scene);
        }
    }

    /** Each thread takes its own lock, and then the next thread's. */
    private static void ring(String name, Object... locks) {
        CyclicBarrier all = new CyclicBarrier(locks.length);
        for (int i = 0; i < locks.length; i++) {
            Object own = locks[i], next = locks[(i + 1) % locks.length];
            start(name + "-" + i, () -> hold(own, () -> {
                all.await();
                return hold(next, () -> null);
            }));
        }
    }

    /** A cycle that will end by itself. */
    private static void waitWithTimeout(Lock first, Lock second) {
        CyclicBarrier both = new CyclicBarrier(2);
        start("timed-0", () -> hold(first, () -> {
            both.await();
            return second.tryLock(1, TimeUnit.DAYS);
        }));
        start("timed-1", () -> hold(second, () -> {
            both.await();
            return hold(first, () -> null);
        }));
    }

    /** The first thread has been notified, and cannot leave Object.wait. */
    private static void notifyUnderAnotherLock(Object outer, Object inner) throws Exception {
        Thread waiter = start("notified-0", () -> hold(outer, () -> hold(inner, () -> {
            inner.wait();
            return null;
        })));
        while (waiter.getState() != Thread.State.WAITING)
            Thread.sleep(1);
        start("notified-1", () -> hold(inner, () -> {
            inner.notify();
            return hold(outer, () -> null);
        }));
    }

    private static Object hold(Object lock, Callable<?> body) throws Exception {
        if (!(lock instanceof Lock)) {
            synchronized (lock) {
                return body.call();
            }
        }
        ((Lock)lock).lock();
        try {
            return body.call();
        } finally {
            ((Lock)lock).unlock();
        }
    }

    private static Object sleep() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
        return null;
    }

    private static Thread start(String name, Callable<?> body) {
        Thread thread = new Thread(new FutureTask<>(body), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
