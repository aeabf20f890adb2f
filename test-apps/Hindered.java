import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/** Waits whose cause, or whose waker, is easily mistaken. The argument chooses which. */
public class Hindered {
    static final CountDownLatch initializing = new CountDownLatch(1);
    static volatile long sink;

    static class Config {
        static int value;

        static {
            initializing.countDown();
            nap(600);
            value = 1;
        }
    }

    interface Task {
        void run() throws Exception;
    }

    static Thread start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void nap(long ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void useConfig() {
        sink = Config.value;
    }

    static void takePermit(Semaphore permits) throws Exception {
        permits.acquire();
    }

    /** Three threads wait for the initializer that a fourth runs, and one for a permit. */
    static void awaitInitializer() throws Exception {
        Semaphore permits = new Semaphore(0);
        start("permit", () -> takePermit(permits));
        start("loader", () -> sink = Config.value);
        initializing.await();
        Thread[] users = new Thread[3];
        for (int i = 0; i < users.length; i++) {
            users[i] = start("user", Hindered::useConfig);
        }
        for (Thread user : users) {
            user.join();
        }
        permits.release();
    }

    /** Two threads that only time out, beside one that is nearly always in a write to a socket. */
    static void timeOutBesideASender() throws Exception {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        OutputStream out = new Socket(server.getInetAddress(), server.getLocalPort()).getOutputStream();
        InputStream in = server.accept().getInputStream();
        Selector selector = Selector.open();
        byte[] sent = new byte[1 << 16];
        byte[] received = new byte[1 << 16];
        start("sender", () -> forEver(() -> out.write(sent)));
        start("reader", () -> forEver(() -> in.read(received)));
        start("sleeper", () -> forEver(() -> nap(2)));
        start("selector", () -> forEver(() -> selector.select(2)));
    }

    static void forEver(Task task) throws Exception {
        for (;;) {
            task.run();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("spin")) {
            start("spinner", () -> forEver(() -> sink++));
        } else if (args[0].equals("timeouts")) {
            timeOutBesideASender();
        }
        System.out.println("READY");
        while (System.in.read() >= 0) {
            awaitInitializer();
            System.out.println("DONE");
        }
    }
}
