package shop;

import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The cause of I/O waits: a downstream service on loopback, which answers as late as told. */
final class Warehouse {
    private final Queue<Socket> connections = new ConcurrentLinkedQueue<>();

    /** The service runs in this JVM, unless -Dshop.warehouse gives its port. */
    Warehouse() throws IOException {
        Integer port = Integer.getInteger("shop.warehouse");
        InetAddress host = InetAddress.getLoopbackAddress();
        try (ServerSocket own = port == null ? new ServerSocket(0, Shop.CLIENTS, host) : null) {
            for (int i = 0; i < Shop.CLIENTS; i++) {
                connections.add(new Socket(host, own == null ? port : own.getLocalPort()));
            }
            if (own != null) {
                open(own);
            }
        }
    }

    /** The service's side: takes the shop's connections, and answers on each. */
    static void open(ServerSocket server) {
        try {
            for (int i = 0; i < Shop.CLIENTS; i++) {
                Socket accepted = server.accept();
                Job.daemon("warehouse-" + i, () -> serve(accepted)).start();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void countStock(int millis) throws IOException {
        Socket socket = connections.remove();
        socket.getOutputStream().write(millis);
        socket.getInputStream().read();
        connections.add(socket);
    }

    /** `millis` is at most 255. */
    void reserve(int millis) throws IOException {
        Socket socket = connections.remove();
        try {
            socket.getOutputStream().write(millis);
            if (socket.getInputStream().read() < 0) {
                throw new EOFException("the warehouse hung up");
            }
        } finally {
            connections.add(socket);
        }
    }

    private static void serve(Socket socket) {
        try {
            for (int millis; (millis = socket.getInputStream().read()) >= 0; ) {
                Job.sleep(millis);
                socket.getOutputStream().write(0);
            }
        } catch (IOException e) {
            e.printStackTrace();
        }
    }
}
