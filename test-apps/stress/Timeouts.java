package stress;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Waits that must run their full time, and then end. */
class Timeouts implements Workload {
    private static final int MILLIS = 60;
    private final ServerSocket lonely = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    private final ServerSocket full = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    private final List<Socket> backlog = new ArrayList<>();

    Timeouts() throws IOException {
        lonely.setSoTimeout(MILLIS);
    }

    private void connect() throws IOException {
        for (;;) {
            Socket socket = new Socket();
            socket.connect(full.getLocalSocketAddress(), MILLIS);
            backlog.add(socket);
        }
    }

    private static void expectTimeout(String what, Stress.Action wait) throws Exception {
        long start = System.nanoTime();
        try {
            wait.run();
        } catch (SocketTimeoutException expected) {
            // That is how sockets say so.
        }
        // The JDK rounds to milliseconds.
        Workload.check(System.nanoTime() - start > (MILLIS - 2) * 1_000_000L, what + " ended early");
    }

    @Override
    public void step(Random random) throws Exception {
        expectTimeout("connect", this::connect);
        expectTimeout("accept", lonely::accept);
        expectTimeout("sleep", () -> Thread.sleep(MILLIS));
        try (Selector selector = Selector.open()) {
            expectTimeout("select", () -> selector.select(MILLIS));
        }
        expectTimeout("epoll_wait", () -> Native.epollWait(MILLIS));
    }
}
