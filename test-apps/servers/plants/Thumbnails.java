package plants;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.ExecutorService;
import servers.App;

/**
 * Planted: long exports fill the executor that thumbnails need too. Decoy: another executor, which
 * is always full.
 */
public final class Thumbnails implements App {
    private final ExecutorService renderers = Backends.pool("renderer", 2);

    public Thumbnails() {
        Backends.repeat("indexer", 2, Thumbnails::reindex);
    }

    @Override
    public void handle(String kind, int id, int ms) throws Exception {
        if (kind.equals("report"))
            renderers.submit(() -> export(id)).get();
        else
            thumbnail(ms);
    }

    private void thumbnail(int ms) throws Exception {
        renderers.submit(() -> scale(ms)).get();
    }

    private static int scale(int ms) throws InterruptedException {
        Thread.sleep(ms);
        return ms;
    }

    private static int export(int id) throws IOException {
        try (InputStream reply = Backends.url("archive", Backends.planted(id, 500)).openStream()) {
            return reply.read();
        }
    }

    private static int reindex() throws IOException {
        try (InputStream reply = Backends.url("search", 700).openStream()) {
            return reply.read();
        }
    }
}
