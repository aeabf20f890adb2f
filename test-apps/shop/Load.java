package shop;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs a shop behind a server on loopback, and orders from it as standard input asks:
 *
 *   load ORDERS SECONDS   orders until either limit is reached, and prints DONE and the count
 *
 * Each load leaves requests.csv, in JMeter's format, in the working folder.
 * The end of input ends the program.
 */
public final class Load {
    /** Serves the shop at /order on loopback, and returns the port. */
    public interface Server {
        int start(Shop shop) throws Exception;
    }

    private static final String[] PATHS = {"/order", "/report"};
    private static final byte[][] REQUESTS = {request(PATHS[0]), request(PATHS[1])};

    private final ExecutorService clients =
            Executors.newFixedThreadPool(Shop.CLIENTS, task -> Job.daemon("load-client", task));
    private final Queue<long[]> results = new ConcurrentLinkedQueue<>();
    private final int port, ordersPerReport;

    Load(int port, int ordersPerReport) {
        this.port = port;
        this.ordersPerReport = ordersPerReport;
    }

    private static byte[] request(String path) {
        return ("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n")
                .getBytes(StandardCharsets.US_ASCII);
    }

    /** `causes` holds any of gc, lock and io. Never returns. */
    public static void drive(Server server, String... causes) {
        try {
            Shop shop = new Shop(new HashSet<>(Arrays.asList(causes)));
            int port = server.start(shop);
            Load load = new Load(port, Integer.MAX_VALUE);
            Object pid = Files.readSymbolicLink(Paths.get("/proc/self"));
            System.out.println("READY " + port + " " + pid);
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
            for (String line; (line = input.readLine()) != null; ) {
                String[] words = line.split(" ");
                int count = load.run(Integer.parseInt(words[1]), Integer.parseInt(words[2]));
                shop.timings.write();
                System.out.println("DONE " + count);
            }
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    int run(int orders, int seconds) throws Exception {
        AtomicInteger sent = new AtomicInteger();
        long deadline = System.nanoTime() + seconds * 1_000_000_000L;
        Callable<Void> client = () -> {
            try (Socket socket = new Socket(InetAddress.getByName("127.0.0.1"), port)) {
                BufferedReader answers = new BufferedReader(
                        new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
                for (int n; System.nanoTime() - deadline < 0
                        && (n = sent.incrementAndGet()) <= orders; ) {
                    order(socket, answers, n % ordersPerReport == 0 ? 1 : 0);
                }
            }
            return null;
        };
        for (Future<Void> done : clients.invokeAll(Collections.nCopies(Shop.CLIENTS, client))) {
            done.get();
        }
        return writeResults();
    }

    /** The JDK's HTTP clients would make more garbage than the service that they are to load. */
    private void order(Socket socket, BufferedReader answers, int path) throws IOException {
        long start = System.currentTimeMillis();
        socket.getOutputStream().write(REQUESTS[path]);
        String line = answers.readLine();
        if (line == null || !line.startsWith("HTTP/1.1 200")) {
            throw new IOException("the shop answered " + line);
        }
        while (!answers.readLine().startsWith("order ")) {
            // The headers; the body is one line.
        }
        results.add(new long[] {start, System.currentTimeMillis() - start, path});
    }

    private int writeResults() throws IOException {
        List<long[]> finished = new ArrayList<>(results);
        results.clear();
        try (PrintWriter out = new PrintWriter("requests.csv", "UTF-8")) {
            out.println("timeStamp,elapsed,label,responseCode,success");
            for (long[] result : finished) {
                out.println(result[0] + "," + result[1] + ",GET " + PATHS[(int) result[2]]
                        + ",200,true");
            }
        }
        return finished.size();
    }
}
