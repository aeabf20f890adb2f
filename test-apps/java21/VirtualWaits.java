import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Virtual threads that wait for ever, a known number in each place. See {@link Orders}. */
public class VirtualWaits {
    private static final ExecutorService EXECUTOR = Executors.newVirtualThreadPerTaskExecutor();
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final Semaphore STARTED = new Semaphore(0);
    private static final LinkedBlockingQueue<Socket> CONNECTED = new LinkedBlockingQueue<>();
    private static ServerSocket backend, front;
    private static final List<Socket> KEPT = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        backend = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        front = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        Orders.obey(VirtualWaits.class);
    }

    private static void start(int count, Callable<?> task) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            EXECUTOR.submit(() -> {
                STARTED.release();
                return task.call();
            });
        }
        STARTED.acquire(count);
    }

    private static Void nap() throws InterruptedException {
        for (;;)
            Thread.sleep(30);
    }

    private static Void takeLock() {
        LOCK.lock();
        return null;
    }

    private static Integer askBackend() throws IOException {
        Socket socket = CONNECTED.remove();
        socket.getOutputStream().write('?');
        return socket.getInputStream().read();
    }

    /** Not on a virtual thread: in JDK 25, one that pins the only carrier is never woken. */
    private static void connect(int count) throws IOException {
        for (int i = 0; i < count; i++)
            CONNECTED.add(new Socket(backend.getInetAddress(), backend.getLocalPort()));
    }

    private static Object consume() throws InterruptedException {
        return new LinkedBlockingQueue<>().take();
    }

    private static Integer awaitRequest(Socket client) throws IOException {
        return client.getInputStream().read();
    }

    /** 40 nap, 20 wait for the backend and 10 for a lock. 19 are idle. Returns the backend's port. */
    static int mix() throws Exception {
        LOCK.lock();
        start(40, VirtualWaits::nap);
        start(6, VirtualWaits::consume);
        connect(20);
        start(20, VirtualWaits::askBackend);
        for (int i = 0; i < 10; i++)
            Thread.startVirtualThread(VirtualWaits::takeLock);
        for (int i = 0; i < 8; i++) {
            KEPT.add(new Socket(front.getInetAddress(), front.getLocalPort()));
            Socket client = front.accept();
            start(1, () -> awaitRequest(client));
        }
        new ThreadPoolExecutor(5, 5, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(),
                               Thread.ofVirtual().factory()).prestartAllCoreThreads();
        return backend.getLocalPort();
    }

    private static Integer askUnderMonitor() throws IOException {
        synchronized (new Object()) {
            return askBackend();
        }
    }

    private static final class Lazy {
        static final int ANSWER;

        static {
            try {
                ANSWER = askBackend();
            } catch (IOException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    /** With one carrier, pins it, and leaves 10 threads waiting for it. Returns the port. */
    static int pin() throws Exception {
        connect(1);
        start(1, Runtime.version().feature() < 24 ? VirtualWaits::askUnderMonitor
                                                  : () -> Lazy.ANSWER);
        KEPT.add(backend.accept());
        KEPT.getLast().getInputStream().read();
        for (int i = 0; i < 10; i++)
            EXECUTOR.submit(VirtualWaits::nap);
        return backend.getLocalPort();
    }

    private static Void awaitLatch(CountDownLatch latch) throws InterruptedException {
        latch.await();
        return null;
    }

    /** Parks -Dcrowd threads. */
    static int crowd() throws Exception {
        CountDownLatch never = new CountDownLatch(1);
        start(Integer.getInteger("crowd"), () -> awaitLatch(never));
        return 0;
    }
}
