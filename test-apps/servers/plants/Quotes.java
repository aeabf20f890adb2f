package plants;

import java.io.IOException;
import java.util.concurrent.Callable;
import servers.App;

/**
 * For virtual threads on JDK 21. Planted: a slow call under a monitor, which pins its carrier.
 * Decoy: virtual threads that wait far longer for another backend, and leave their carriers.
 */
public final class Quotes implements App {
    private static final boolean UNDER_MONITOR = !Boolean.getBoolean("unpinned");

    public Quotes() throws ReflectiveOperationException {
        Runnable decoy = () -> forever(Quotes::pollNews);
        for (int i = 0; i < 10; i++)
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, decoy);
    }

    @Override
    public void handle(String kind, int id, int ms) throws Exception {
        if (kind.equals("report"))
            refresh(Backends.planted(id, 900));
        if (ms > 0)
            Thread.sleep(ms);
    }

    private static void refresh(int ms) throws IOException {
        if (!UNDER_MONITOR) {
            fetchRates(ms);
            return;
        }
        synchronized (new Object()) {
            fetchRates(ms);
        }
    }

    private static void fetchRates(int ms) throws IOException {
        Backends.url("rates", ms).openStream().close();
    }

    private static Void pollNews() throws IOException {
        Backends.url("news", 1500).openStream().close();
        return null;
    }

    private static void forever(Callable<?> work) {
        try {
            for (;;)
                work.call();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
