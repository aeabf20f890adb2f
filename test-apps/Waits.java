import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A thread, "waiter", that waits in six ways and times each. "go" starts it, and "stop" prints the
 * times. Another, "forgotten", never wakes.
 */
public class Waits {
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Semaphore asked = new Semaphore(0);
    static final Semaphore held = new Semaphore(0);
    static final Random RANDOM = new Random(1);
    static final long[] nanos = new long[6];
    static volatile boolean going;
    static volatile int request;
    static Socket near;
    static Socket far;

    static long some(int millis) {
        return (long) ((0.5 + RANDOM.nextDouble()) * millis * 1e6);
    }

    static void longPark() {
        LockSupport.parkNanos(some(20));
    }

    static void shortParks() {
        for (int i = 0; i < 50; i++) {
            LockSupport.parkNanos(150_000);
        }
    }

    static void sleep() throws InterruptedException {
        Thread.sleep(some(15) / 1_000_000);
    }

    static void socketRead(InputStream in) throws IOException {
        in.read();
    }

    static void monitorWait() {
        synchronized (MONITOR) {
            request = 0;
        }
    }

    static void lockWait() {
        LOCK.lock();
        LOCK.unlock();
    }

    static void holdMonitor() {
        synchronized (MONITOR) {
            held.release();
            LockSupport.parkNanos(some(12));
        }
    }

    static void holdLock() {
        LOCK.lock();
        held.release();
        LockSupport.parkNanos(some(10));
        LOCK.unlock();
    }

    static void serve() throws IOException {
        asked.acquireUninterruptibly();
        int kind = request;
        if (kind == 4) {
            holdMonitor();
        } else if (kind == 5) {
            holdLock();
        } else {
            held.release();
            LockSupport.parkNanos(some(25));
            far.getOutputStream().write(1);
        }
    }

    static void waitOnce(int kind, InputStream in) throws Exception {
        if (kind >= 3) {
            request = kind;
            asked.release();
            held.acquire();
        }
        long start = System.nanoTime();
        switch (kind) {
            case 0: longPark(); break;
            case 1: shortParks(); break;
            case 2: sleep(); break;
            case 3: socketRead(in); break;
            case 4: monitorWait(); break;
            default: lockWait(); break;
        }
        nanos[kind] += System.nanoTime() - start;
    }

    static void session() throws Exception {
        while (!going) {
            Thread.sleep(5);
        }
        InputStream in = near.getInputStream();
        for (int kind = 0; going; kind = (kind + 1) % nanos.length) {
            waitOnce(kind, in);
        }
        System.out.printf("TIMES %d %d %d %d %d %d%n",
                nanos[0], nanos[1], nanos[2], nanos[3], nanos[4], nanos[5]);
        java.util.Arrays.fill(nanos, 0);
    }

    static void neverWakes() {
        LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            near = new Socket(server.getInetAddress(), server.getLocalPort());
            far = server.accept();
            far.setTcpNoDelay(true);
        }
        Input.repeat("helper", Waits::serve);
        Input.repeat("waiter", Waits::session);
        Input.repeat("forgotten", Waits::neverWakes);
        Input.onEachLine(line -> going = line.equals("go"));
        Thread.sleep(50);
        System.out.println("READY");
        Thread.currentThread().join();
    }
}
