package servers;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** The JDK's own HttpServer. */
public final class JdkServer {
    public static void main(String[] args) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = Setup.KEYSTORE == null ? HttpServer.create() : secure();
        server.bind(Setup.anyPort(), Setup.BACKLOG);
        server.setExecutor(Setup.workers());
        server.createContext("/", JdkServer::handle);
        server.start();
        Setup.serve(server.getAddress().getPort());
    }

    private static HttpServer secure() throws Exception {
        HttpsServer server = HttpsServer.create();
        server.setHttpsConfigurator(new HttpsConfigurator(Setup.tls()));
        return server;
    }

    private static void handle(HttpExchange exchange) {
        Work work = new Work(exchange.getRequestURI().toString());
        if (work.kind.equals("async"))
            Work.BACKGROUND.execute(() -> send(exchange, work.run()));
        else
            send(exchange, work.run());
    }

    private static void send(HttpExchange exchange, byte[] reply) {
        try (OutputStream out = exchange.getResponseBody()) {
            exchange.sendResponseHeaders(200, reply.length);
            out.write(reply);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
