package shop;

/** The cause of long pauses: every reload makes objects that the collector has to copy. */
final class Catalog {
    private static final int PRODUCTS = Integer.getInteger("shop.products", 2_000_000);

    static final class Product {
        final Product next;
        final long code;

        Product(Product next, long code) {
            this.next = next;
            this.code = code;
        }
    }

    volatile Product products;

    void reload() {
        Product loaded = null;
        for (int i = 0; i < PRODUCTS; i++) {
            loaded = new Product(loaded, i);
        }
        products = loaded;
    }
}
