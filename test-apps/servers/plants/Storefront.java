package plants;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import servers.App;

/**
 * Planted: a page asks three backends at once, and one of them is sometimes slow. Decoy: a slower
 * call that every page starts, and does not wait for.
 */
public final class Storefront implements App {
    private final ExecutorService calls = Backends.pool("call", 64);

    @Override
    public void handle(String kind, int id, int ms) throws Exception {
        render(id);
    }

    private void render(int id) throws Exception {
        calls.submit(Storefront::track);
        Future<?>[] parts = {calls.submit(Storefront::fetchPrice),
            calls.submit(() -> fetchStock(id)), calls.submit(Storefront::fetchReviews)};
        for (Future<?> part : parts)
            part.get();
    }

    private static int fetchPrice() throws IOException {
        try (InputStream reply = Backends.url("prices", 10).openStream()) {
            return reply.read();
        }
    }

    private static int fetchStock(int id) throws IOException {
        int ms = id % 4 == 0 ? Backends.planted(id, 400) : 2;
        try (InputStream reply = Backends.url("stock", ms).openStream()) {
            return reply.read();
        }
    }

    private static int fetchReviews() throws IOException {
        try (InputStream reply = Backends.url("reviews", 15).openStream()) {
            return reply.read();
        }
    }

    private static int track() throws IOException {
        try (InputStream reply = Backends.url("tracker", 700).openStream()) {
            return reply.read();
        }
    }
}
