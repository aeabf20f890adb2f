package plants;

import java.util.concurrent.locks.LockSupport;
import servers.App;

/**
 * Planted: a background thread runs a long loop that counts an int, in which C2 puts no safepoint
 * poll under the Serial collector. Decoy: a thread that computes too, in a loop that has polls.
 */
public final class Digests implements App {
    private static volatile Object reply;
    private static volatile long digest, forecast;

    public Digests() {
        for (int i = 0; i < 20_000; i++)
            digest = digestCatalog(1000);
        new Thread(Digests::reindex, "indexer").start();
        new Thread(Digests::forecastDemand, "forecaster").start();
    }

    @Override
    public void handle(String kind, int id, int ms) throws InterruptedException {
        reply = new byte[200_000];
        Thread.sleep(ms);
    }

    private static long digestCatalog(int entries) {
        long sum = 1;
        for (int i = 0; i < entries; i++)
            sum = sum * 31 + (sum >>> 7 ^ i);
        return sum;
    }

    private static void reindex() {
        for (;;) {
            digest = digestCatalog(PLANTED ? 200_000_000 : 100_000);
            LockSupport.parkNanos(100_000_000);
        }
    }

    private static void forecastDemand() {
        for (;;) {
            for (long end = System.nanoTime() + 10_000_000; System.nanoTime() < end;)
                forecast++;
            LockSupport.parkNanos(40_000_000);
        }
    }
}
