import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ProtocolFamily;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;

/**
 * Threads that wait for sockets and files, each in its own way. For each it prints "WAITS", the
 * thread's name and what it waits for. With "files", they sync files in the working directory.
 */
public class Peers {
    static final int REPLY_MS = 30;
    static final List<Object> KEPT = new ArrayList<>();

    interface Step {
        void run() throws Exception;
    }

    static Thread repeat(String name, Step step) {
        Thread thread = new Thread(() -> {
            try {
                for (;;) {
                    step.run();
                }
            } catch (Exception e) {
                e.printStackTrace();
            }
        }, name);
        thread.start();
        return thread;
    }

    static void waits(String name, String subject, Step step) {
        System.out.println("WAITS " + name + " " + subject);
        repeat(name, step);
    }

    static ServerSocket listen(String host) throws IOException {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName(host));
        KEPT.add(server);
        return server;
    }

    static Socket connect(ServerSocket server) throws IOException {
        return new Socket(server.getInetAddress(), server.getLocalPort());
    }

    static void drip(Socket socket) {
        repeat("other-end", () -> {
            Thread.sleep(REPLY_MS);
            socket.getOutputStream().write(1);
        });
    }

    static void reader(String name, String host, int timeout, boolean answered) throws IOException {
        ServerSocket server = listen(host);
        Socket socket = connect(server);
        socket.setSoTimeout(timeout);
        if (answered) {
            drip(server.accept());
        }
        String peer = (host.contains(":") ? "[" + host + "]" : host) + ":" + server.getLocalPort();
        waits(name, peer, () -> socket.getInputStream().read());
    }

    static void writer() throws IOException {
        ServerSocket server = listen("127.0.0.1");
        Socket socket = connect(server);
        waits("write", "127.0.0.1:" + server.getLocalPort(),
                () -> socket.getOutputStream().write(new byte[1 << 20]));
    }

    /** The listener's queue fills, and the next connect hangs. */
    static void connector() throws IOException {
        ServerSocket server = listen("127.0.0.1");
        List<Socket> sockets = new ArrayList<>();
        waits("connect", "127.0.0.1:" + server.getLocalPort(), () -> sockets.add(connect(server)));
    }

    /** Each connection has another port, and most have the descriptor of the last. */
    static void acceptor() throws IOException {
        ServerSocket server = listen("127.0.0.1");
        waits("accepted", "client 127.0.0.1 on port " + server.getLocalPort(), () -> {
            try (Socket socket = server.accept()) {
                socket.getInputStream().read();
            }
        });
        repeat("other-end", () -> {
            try (Socket socket = connect(server)) {
                Thread.sleep(REPLY_MS);
            }
        });
    }

    /** Unix sockets came with JDK 16. */
    static void unixReader() throws Exception {
        Class<?> addresses;
        try {
            addresses = Class.forName("java.net.UnixDomainSocketAddress");
        } catch (ClassNotFoundException e) {
            return;
        }
        String path = new File("secret.sock").getAbsolutePath();
        SocketAddress address =
                (SocketAddress) addresses.getMethod("of", String.class).invoke(null, path);
        ServerSocketChannel server = (ServerSocketChannel) ServerSocketChannel.class
                .getMethod("open", ProtocolFamily.class)
                .invoke(null, StandardProtocolFamily.valueOf("UNIX"));
        server.bind(address);
        SocketChannel near = SocketChannel.open(address);
        SocketChannel far = server.accept();
        waits("unix", path, () -> near.read(ByteBuffer.allocate(1)));
        waits("unix-accepted", "clients of " + path, () -> far.read(ByteBuffer.allocate(1)));
    }

    /** A pipe is closed under its reader, and what `open` opens gets its descriptor. */
    static void reused(String name, Step open) throws Exception {
        new ProcessBuilder("mkfifo", name).start().waitFor();
        KEPT.add(new RandomAccessFile(name, "rw"));
        FileInputStream pipe = new FileInputStream(name);
        waits(name, "nothing", pipe::read);
        Thread.sleep(200);
        pipe.close();
        for (int i = 0; i < 8; i++) {
            open.run();
        }
    }

    static void syncer(String name) throws IOException {
        File file = new File("secret-" + name).getAbsoluteFile();
        RandomAccessFile out = new RandomAccessFile(file, "rw");
        byte[] bytes = new byte[1 << 20];
        MappedByteBuffer map = out.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, bytes.length);
        waits(name, file.toString(), () -> {
            if (name.equals("msync")) {
                ((ByteBuffer) map.duplicate()).put(bytes);
                map.force();
            } else {
                out.seek(0);
                out.write(bytes);
                out.getChannel().force(name.equals("fsync"));
            }
            Thread.sleep(10);
        });
    }

    public static void main(String[] args) throws Exception {
        ServerSocket decoy = new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
        reused("reused-socket", () -> KEPT.add(connect(decoy)));
        reused("reused-file", () -> KEPT.add(new RandomAccessFile("decoy", "rw")));
        reader("read", "127.0.0.1", 0, true);
        reader("timed-read", "127.0.0.2", 600_000, true);
        if (NetworkInterface.getByInetAddress(InetAddress.getByName("::1")) != null) {
            reader("ipv6", "::1", 0, true);
        }
        reader("hung-read", "127.0.0.1", 0, false);
        reader("hung-timed-read", "127.0.0.1", 600_000, false);
        writer();
        connector();
        acceptor();
        unixReader();
        if (args.length > 0) {
            syncer("fsync");
            syncer("fdatasync");
            syncer("msync");
        }
        Thread.sleep(100);
        System.out.println("READY");
    }
}
