package servers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;

/**
 * What one request asks for, as in /orders/17?ms=50: a kind, an id and how long it is to take.
 * The reply is the System.nanoTime at which the application first saw the request.
 */
final class Work {
    static final ExecutorService BACKGROUND = Setup.pool("background", 64);
    private static final ForkJoinPool FORK_JOIN = new ForkJoinPool(64);
    private static final Object[] ACCOUNTS = {new Object(), new Object()};
    private static final CountDownLatch BOTH_LOCKED = new CountDownLatch(2);

    final String kind;
    final int id, ms;
    private final long seen = System.nanoTime();

    Work(String target) {
        int slash = target.indexOf('/', 1), query = target.indexOf("?ms=");
        kind = target.substring(1, slash);
        id = Integer.parseInt(target.substring(slash + 1, query));
        ms = Integer.parseInt(target.substring(query + 4));
    }

    byte[] reply() {
        return Long.toString(seen).getBytes(StandardCharsets.US_ASCII);
    }

    /** Does the work on this thread, or waits here for it. */
    byte[] run() {
        if (Setup.APP != null)
            return runApp();
        switch (kind) {
        case "hops":
            return hops().join();
        case "deadlock":
            transfer();
            break;
        case "query":
            queryDatabase();
            break;
        default:
            findOrder();
        }
        return reply();
    }

    private byte[] runApp() {
        try {
            Setup.APP.handle(kind, id, ms);
        } catch (Exception e) {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        return reply();
    }

    /** Through an executor, a ForkJoinPool where the time goes, and the executor again. */
    CompletableFuture<byte[]> hops() {
        return CompletableFuture.supplyAsync(() -> this, BACKGROUND)
                .thenAcceptAsync(Work::queryDatabase, FORK_JOIN)
                .thenApplyAsync(nothing -> reply(), BACKGROUND);
    }

    private void findOrder() {
        try {
            if (ms > 0)
                Thread.sleep(ms);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Waits on a socket to which nothing is sent. */
    private void queryDatabase() {
        try (DatagramSocket socket = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            socket.setSoTimeout(Math.max(ms, 1));
            socket.receive(new DatagramPacket(new byte[1], 1));
        } catch (SocketTimeoutException expected) {
            return;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** An odd and an even id deadlock, and all later ones wait behind them. */
    private void transfer() {
        synchronized (ACCOUNTS[id % 2]) {
            BOTH_LOCKED.countDown();
            while (BOTH_LOCKED.getCount() > 0)
                sleep(1);
            synchronized (ACCOUNTS[1 - id % 2]) {
                throw new AssertionError("no deadlock");
            }
        }
    }

    static void sleep(int ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
