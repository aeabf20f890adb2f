import java.io.FileOutputStream;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/**
 * FlightScenes SCENE...: records each scene with the JDK's Flight Recorder into SCENE.jfr, and
 * prints "SCENE NUMBER" with what the JVM itself measured.
 */
public class FlightScenes {
    private static final com.sun.management.ThreadMXBean THREADS =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    @Name("shop.Order")
    static class Order extends Event {}

    static void before() {
        for (int i = 0; i < 1_000_000; i++) sink = new byte[1008];
    }

    static void during() {
        for (int i = 0; i < 100_000; i++) sink = new int[252];
    }

    /** A gigabyte before the recording, and a tenth of that in it. Returns the bytes in it. */
    static long allocations(Recording recording) {
        before();
        recording.enable("jdk.ObjectAllocationSample").with("throttle", "off").withStackTrace();
        recording.start();
        long start = THREADS.getCurrentThreadAllocatedBytes();
        during();
        return THREADS.getCurrentThreadAllocatedBytes() - start;
    }

    /** Returns their number. */
    static long collections(Recording recording) {
        recording.enable("jdk.GarbageCollection");
        recording.start();
        for (int i = 0; i < 3; i++) System.gc();
        return 3;
    }

    interface Action {
        void run() throws Exception;
    }

    static Thread start(String name, Action action) {
        return Thread.ofPlatform().name(name).start(() -> {
            try {
                action.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
    }

    static void awaitState(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
    }

    /** Each wait is on a thread named for it. Returns the port that the socket is connected to. */
    static long waits(Recording recording) throws Exception {
        for (String type : List.of("SocketRead", "FileWrite", "ThreadPark", "ThreadSleep",
                "JavaMonitorWait", "JavaMonitorEnter")) {
            recording.enable("jdk." + type).withThreshold(Duration.ZERO).withStackTrace();
        }
        recording.enable("jdk.ThreadSleep").withThreshold(Duration.ofMillis(5)).withStackTrace();
        recording.enable("jdk.ActiveSetting");
        recording.start();
        new Order().commit();
        start("sleeper", () -> Thread.sleep(50)).join();
        start("parker", () -> LockSupport.parkNanos(20_000_000)).join();
        start("writer", () -> {
            try (FileOutputStream out = new FileOutputStream("written.txt")) {
                out.write(new byte[100]);
            }
        }).join();

        Object monitor = new Object();
        Thread waiter = start("waiter", () -> {
            synchronized (monitor) {
                monitor.wait();
            }
        });
        awaitState(waiter, Thread.State.WAITING);
        synchronized (monitor) {
            monitor.notify();
        }
        waiter.join();
        Thread enterer;
        synchronized (monitor) {
            enterer = start("enterer", () -> {
                synchronized (monitor) {
                    sink = monitor;
                }
            });
            awaitState(enterer, Thread.State.BLOCKED);
        }
        enterer.join();
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread locker = start("locker", lock::lock);
        awaitState(locker, Thread.State.WAITING);
        lock.unlock();
        locker.join();

        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, server.getLocalPort());
                Socket served = server.accept()) {
            Thread reader = start("reader", () -> client.getInputStream().read());
            served.getOutputStream().write(1);
            reader.join();
            return server.getLocalPort();
        }
    }

    /** For ZGC with a small heap: allocates until it has stalled. */
    static long stalls(Recording recording) throws Exception {
        recording.enable("jdk.ZAllocationStall").withThreshold(Duration.ZERO);
        recording.start();
        List<byte[]> kept = new ArrayList<>();
        try {
            while (true) kept.add(new byte[1 << 20]);
        } catch (OutOfMemoryError e) {
            kept.clear();
            return 0;
        }
    }

    static long safepoints(Recording recording) {
        for (String type : List.of("SafepointBegin", "SafepointEnd", "ExecuteVMOperation"))
            recording.enable("jdk." + type).withThreshold(Duration.ZERO);
        recording.start();
        int dumps = 0;
        for (; dumps < 7; dumps++) Thread.getAllStackTraces();
        return dumps;
    }

    public static void main(String[] scenes) throws Exception {
        for (String scene : scenes) {
            try (Recording recording = new Recording()) {
                Object measured = FlightScenes.class.getDeclaredMethod(scene, Recording.class)
                        .invoke(null, recording);
                recording.stop();
                recording.dump(Path.of(scene + ".jfr"));
                System.out.println(scene + " " + measured);
            }
        }
    }
}
