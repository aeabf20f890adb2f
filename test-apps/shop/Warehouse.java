package shop;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The cause of I/O waits: a downstream service on loopback, which answers as late as told. */
final class Warehouse {
    private final Queue<Socket> connections = new ConcurrentLinkedQueue<>();

    Warehouse() throws IOException {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            for (int i = 0; i < Shop.CLIENTS; i++) {
                connections.add(new Socket(server.getInetAddress(), server.getLocalPort()));
                Socket accepted = server.accept();
                Job.daemon("warehouse-" + i, () -> serve(accepted)).start();
            }
        }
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
