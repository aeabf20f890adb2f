package shop;

import java.io.IOException;

/** Another cause of lock waits: a report keeps the prices still while it asks the warehouse. */
final class Reports {
    static String stockValue(Prices prices, Warehouse warehouse, int millis) throws IOException {
        synchronized (prices) {
            warehouse.countStock(millis);
            return "order book worth " + prices.priceOf(0) + "\n";
        }
    }
}
