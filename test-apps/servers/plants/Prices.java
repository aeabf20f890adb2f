package plants;

import java.io.IOException;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import servers.App;

/**
 * Planted: one endpoint makes a slow call while it holds the lock that orders need. Decoy: another
 * lock, for which threads wait all the time.
 */
public final class Prices implements App {
    private static final boolean MONITOR = System.getProperty("lock").equals("monitor");
    private final Lock lock = new ReentrantLock();
    private int price;

    private static final class Sessions {
        static synchronized int sweep() throws InterruptedException {
            Thread.sleep(300);
            return 0;
        }
    }

    public Prices() {
        Backends.repeat("sweeper", 3, Sessions::sweep);
    }

    @Override
    public void handle(String kind, int id, int ms) throws Exception {
        Thread.sleep(ms);
        if (kind.equals("report"))
            reload(id);
        else
            priceOf();
    }

    private int priceOf() {
        if (MONITOR)
            synchronized (this) {
                return price;
            }
        lock.lock();
        try {
            return price;
        } finally {
            lock.unlock();
        }
    }

    private void reload(int id) throws IOException {
        synchronized (MONITOR ? this : new Object()) {
            lock.lock();
            try {
                Backends.url("rates", Backends.planted(id, 1500)).openStream().close();
                price++;
            } finally {
                lock.unlock();
            }
        }
    }
}
