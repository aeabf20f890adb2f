package shop;

import java.io.IOException;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Places orders, about one in a hundred of them slowly. Each cause of that can be planted alone:
 * "gc" reloads a large catalog, "lock" refreshes the prices under their monitor, and "io" makes the
 * warehouse answer late. Most of the CPU goes to the fraud check, which delays nobody.
 *
 * Causes come every so many orders, so that their share is the same on any machine.
 */
public final class Shop {
    public interface Reply {
        void send(String receipt) throws IOException;
    }

    /** A pause or a held lock delays the order of every client. */
    static final int CLIENTS = 4;
    private static final int DELAY_MS = Integer.getInteger("shop.delay", 80);

    final Timings timings = new Timings();
    private final Catalog catalog = new Catalog();
    private final Prices prices = new Prices(DELAY_MS);
    private final Warehouse warehouse = new Warehouse();
    private final Job reload = new Job("catalog-reload", catalog::reload);
    private final Job refresh = new Job("price-refresh", prices::refresh);
    private final AtomicInteger orders = new AtomicInteger();
    private final Set<String> causes;
    private final int period;

    Shop(Set<String> causes) throws IOException {
        this.causes = causes;
        period = causes.size() > 1 ? 100 * CLIENTS * causes.size() : 60 * CLIENTS;
    }

    public void placeOrder(Reply reply) throws IOException {
        long[] timing = timings.begin();
        int order = orders.incrementAndGet();
        if (isDue("gc", order, period, period / 3)) {
            reload.request();
        }
        if (isDue("lock", order, period, 2 * period / 3)) {
            refresh.request();
        }
        boolean late = isDue("io", order, period / CLIENTS, 0);
        long risk = FraudCheck.score(order);

        timings.mark(timing, Timings.Moment.LOCK);
        int price = prices.priceOf(order);
        timings.mark(timing, Timings.Moment.IO);
        warehouse.reserve(late ? DELAY_MS : 1);
        timings.mark(timing, Timings.Moment.IO_END);
        reply.send("order " + order + " costs " + price + ", risk " + (risk & 7) + "\n");
        timings.mark(timing, Timings.Moment.END);
    }

    public void report(Reply reply) throws IOException {
        reply.send(Reports.stockValue(prices, warehouse, 2 * DELAY_MS));
    }

    private boolean isDue(String cause, int order, int every, int phase) {
        return order % every == phase && causes.contains(cause);
    }
}
