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

    static Thread start(String name, Input.Task task) {
        Thread thread = new Thread(() -> Input.orDie(task), name);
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
        Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
        OutputStream out = client.getOutputStream();
        InputStream in = server.accept().getInputStream();
        Selector selector = Selector.open();
        byte[] sent = new byte[1 << 16];
        byte[] received = new byte[1 << 16];
        Input.repeat("sender", () -> out.write(sent));
        Input.repeat("reader", () -> in.read(received));
        Input.repeat("sleeper", () -> nap(2));
        Input.repeat("selector", () -> selector.select(2));
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("spin")) {
            Input.repeat("spinner", () -> sink++);
        } else if (args[0].equals("timeouts")) {
            timeOutBesideASender();
        }
        Input.onEachLine(line -> {
            Input.orDie(Hindered::awaitInitializer);
            System.out.println("DONE");
        });
        System.out.println("READY");
        Thread.currentThread().join();
    }
}
