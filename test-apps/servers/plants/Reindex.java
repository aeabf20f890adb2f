package plants;

import servers.App;

/**
 * Planted: after GET /begin, a background thread computes without a break. Decoy: another that wakes
 * far more often, and does little.
 */
public final class Reindex implements App {
    private static volatile long sink;

    @Override
    public void handle(String kind, int id, int ms) throws InterruptedException {
        if (kind.equals("begin")) {
            start(Reindex::publishMetrics, "metrics");
            if (PLANTED)
                start(Reindex::rebuildIndex, "reindexer");
        }
        Thread.sleep(ms);
    }

    private static void start(Runnable work, String name) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    private static void rebuildIndex() {
        for (long hash = 1;; sink = hash)
            for (int i = 0; i < 10_000; i++)
                hash = hash * 31 + i;
    }

    private static void publishMetrics() {
        try {
            for (;; Thread.sleep(10))
                for (int i = 0; i < 10_000; i++)
                    sink++;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
