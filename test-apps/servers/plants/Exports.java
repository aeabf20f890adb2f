package plants;

import java.util.concurrent.locks.LockSupport;
import servers.App;

/**
 * Planted: a background thread allocates faster than a concurrent collector frees. Decoy: the
 * requests allocate too, and so it is in their code that they stall.
 */
public final class Exports implements App {
    private static final Object[] CATALOG = new Object[1_500_000];
    private static volatile Object page, row;
    private static int next;

    public Exports() {
        for (int i = 0; i < CATALOG.length; i++)
            CATALOG[i] = new long[2];
        new Thread(Exports::exportAll, "exporter").start();
    }

    @Override
    public void handle(String kind, int id, int ms) throws InterruptedException {
        renderPage();
        Thread.sleep(ms);
    }

    private static void renderPage() {
        page = new byte[200_000];
    }

    private static void formatRows(int rows) {
        for (int i = 0; i < rows; i++) {
            row = new byte[16_384];
            // Survivors keep a generational collector's young collections from being quick.
            for (int j = 0; j < 40; j++)
                CATALOG[next = (next + 7919) % CATALOG.length] = new long[2];
        }
    }

    private static void exportAll() {
        for (;;) {
            formatRows(PLANTED ? 20_000 : 10);
            LockSupport.parkNanos(20_000_000);
        }
    }
}
