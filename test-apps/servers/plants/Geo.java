package plants;

import java.io.IOException;
import java.io.InputStream;
import servers.App;

/**
 * Planted: one endpoint makes a blocking call on the event loop. Decoy: a thread that makes slow
 * calls all the time, and blocks nobody.
 */
public final class Geo implements App {
    public Geo() {
        Backends.repeat("maps", 1, Geo::refreshMap);
    }

    @Override
    public boolean runsOnEventLoop(String kind) {
        return kind.equals("report");
    }

    @Override
    public void handle(String kind, int id, int ms) throws Exception {
        if (kind.equals("report"))
            locate(id);
        else
            Thread.sleep(ms);
    }

    private static void locate(int id) throws IOException {
        Backends.url("geo", Backends.planted(id, 1000)).openStream().close();
    }

    private static int refreshMap() throws IOException {
        try (InputStream reply = Backends.url("maps", 700).openStream()) {
            return reply.read();
        }
    }
}
