package shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * The shop on the JDK's HTTP server: java shop.ShopServer [gc] [lock] [io]. See Load for its input.
 * With -Dshop.virtual=true, on JDK 21 and later, each order runs on a virtual thread.
 */
public final class ShopServer implements HttpHandler {
    private final Shop shop;

    private ShopServer(Shop shop) {
        this.shop = shop;
    }

    @Override
    public void handle(HttpExchange exchange) throws IOException {
        shop.placeOrder(receipt -> reply(exchange, receipt.getBytes(StandardCharsets.UTF_8)));
    }

    private static void reply(HttpExchange exchange, byte[] receipt) throws IOException {
        exchange.sendResponseHeaders(200, receipt.length);
        try (OutputStream body = exchange.getResponseBody()) {
            body.write(receipt);
        }
    }

    private static Executor workers() throws ReflectiveOperationException {
        if (Boolean.getBoolean("shop.virtual")) {
            return (Executor)
                    Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        }
        return Executors.newFixedThreadPool(2 * Shop.CLIENTS);
    }

    public static void main(String[] causes) {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        Load.drive(shop -> {
            HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
            server.createContext("/order", new ShopServer(shop));
            server.createContext("/report", exchange -> shop.report(
                    text -> reply(exchange, text.getBytes(StandardCharsets.UTF_8))));
            server.setExecutor(workers());
            server.start();
            return server.getAddress().getPort();
        }, causes);
    }
}
