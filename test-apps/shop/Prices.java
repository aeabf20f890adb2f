package shop;

/** The cause of lock waits: a refresh does its slow work while it holds the monitor. */
final class Prices {
    private final int refreshMillis;
    private int base = 100;

    Prices(int refreshMillis) {
        this.refreshMillis = refreshMillis;
    }

    synchronized int priceOf(int product) {
        return base + product % 50;
    }

    synchronized void refresh() {
        Job.sleep(refreshMillis);
        base++;
    }
}
