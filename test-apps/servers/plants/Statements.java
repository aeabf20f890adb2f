package plants;

import java.io.IOException;
import java.io.InputStream;
import servers.App;

/**
 * Planted: slow reports take three of the server's four workers, so that the last one serves all
 * the orders. Decoy: another pool, which is always full.
 */
public final class Statements implements App {
    public Statements() {
        Backends.repeat("accountant", 4, Statements::reconcile);
    }

    @Override
    public void handle(String kind, int id, int ms) throws Exception {
        if (kind.equals("report"))
            print(id);
        else
            Thread.sleep(PLANTED ? 50 : ms);
    }

    private static void print(int id) throws IOException {
        Backends.url("ledger", Backends.planted(id, 3000)).openStream().close();
    }

    private static int reconcile() throws IOException {
        try (InputStream reply = Backends.url("bank", 700).openStream()) {
            return reply.read();
        }
    }
}
