import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.Semaphore;
import javax.net.ssl.SSLServerSocketFactory;

/**
 * Servers with a thread for each connection. The line "KIND ADDRESS" starts one, and prints its
 * port. "hold" stops them accepting, and "release" lets them go on.
 *
 * <p>The kinds "http" and "tls" answer /WAY/MILLISECONDS, where the way is how they reply. The kind
 * "framed" takes messages of a length and a number of milliseconds; a negative one gets no reply.
 */
public class Listening {
    private static final Semaphore GATE = new Semaphore(1);
    private static final int FILE_SIZE = 300_000;

    interface Task {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        Files.write(Paths.get("body"), new byte[FILE_SIZE]);
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            if (line.equals("hold")) {
                GATE.acquire();
            } else if (line.equals("release")) {
                GATE.release();
            } else {
                line = Integer.toString(listen(words[0], InetAddress.getByName(words[1])));
            }
            System.out.println(line);
        }
    }

    private static void start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                // The client has gone.
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    private static int listen(String kind, InetAddress address) throws IOException {
        ServerSocket server = kind.equals("tls")
            ? SSLServerSocketFactory.getDefault().createServerSocket()
            : ServerSocketChannel.open().socket();
        server.bind(new InetSocketAddress(address, 0), 1000);
        start("acceptor", () -> {
            while (true) {
                Socket socket = server.accept();
                GATE.acquire();
                GATE.release();
                socket.setTcpNoDelay(true);
                start("worker", () -> serve(kind, socket));
            }
        });
        return server.getLocalPort();
    }

    private static void serve(String kind, Socket socket) throws Exception {
        try (Socket closed = socket) {
            DataInputStream in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
            while (true) {
                if (kind.equals("framed")) {
                    answerFrame(socket, in);
                } else {
                    answerHttp(socket, in);
                }
            }
        }
    }

    private static void answerFrame(Socket socket, DataInputStream in) throws Exception {
        byte[] message = new byte[in.readInt()];
        in.readFully(message);
        int delay = ByteBuffer.wrap(message).getInt();
        if (delay >= 0) {
            Thread.sleep(delay);
            socket.getOutputStream().write(ByteBuffer.allocate(40).putInt(36).array());
        }
    }

    private static String readLine(DataInputStream in) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int c; (c = in.read()) != '\n'; line.append((char) c)) {
            if (c < 0) {
                throw new EOFException();
            }
        }
        return line.toString().trim();
    }

    private static ByteBuffer bytes(String text) {
        return ByteBuffer.wrap(text.getBytes(StandardCharsets.US_ASCII));
    }

    private static void send(Socket socket, String text) throws IOException {
        socket.getOutputStream().write(bytes(text).array());
    }

    private static String head(int length) {
        return "HTTP/1.1 200 OK\r\nContent-Length: " + length + "\r\n\r\n";
    }

    private static void answerHttp(Socket socket, DataInputStream in) throws Exception {
        String[] path = readLine(in).split("[ /?]");
        while (!readLine(in).isEmpty()) {
            // No header matters.
        }
        int delay = Integer.parseInt(path[3]);
        switch (path[2]) {
            case "writev":
                socket.getChannel().write(new ByteBuffer[] {
                    bytes("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"), bytes("1\r\na\r\n")});
                Thread.sleep(delay);
                socket.getChannel().write(new ByteBuffer[] {bytes("1\r\nb\r\n"), bytes("0\r\n\r\n")});
                break;
            case "sendfile":
                send(socket, head(FILE_SIZE));
                Thread.sleep(delay);
                try (FileChannel file = FileChannel.open(Paths.get("body"))) {
                    for (long at = 0; at < FILE_SIZE;) {
                        at += file.transferTo(at, FILE_SIZE - at, socket.getChannel());
                    }
                }
                break;
            case "upgrade":
                send(socket, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n");
                while (in.read() >= 0) {
                    // Messages get no answer.
                }
                break;
            case "events":
                send(socket, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n");
                while (true) {
                    Thread.sleep(delay);
                    send(socket, "data: tick\n\n");
                }
            default:
                Thread.sleep(delay);
                send(socket, head(5) + "hello");
        }
    }
}
