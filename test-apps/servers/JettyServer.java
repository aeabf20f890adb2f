package servers;

import java.util.EnumSet;
import javax.servlet.DispatcherType;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ErrorPageErrorHandler;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Jetty 9. */
public final class JettyServer {
    public static void main(String[] args) throws Exception {
        // The acceptor and the selector each keep one of the pool's threads.
        Server server = new Server(new QueuedThreadPool(Setup.WORKERS + 2, 3));
        ServerConnector connector = Setup.KEYSTORE == null ? new ServerConnector(server, 1, 1)
                : new ServerConnector(server, 1, 1, tls());
        connector.setHost(Setup.ADDRESS);
        connector.setAcceptQueueSize(Setup.BACKLOG);
        server.addConnector(connector);

        ServletContextHandler context = new ServletContextHandler();
        context.addServlet(OrderServlet.class, "/").setAsyncSupported(true);
        context.addFilter(SlowFilter.class, "/*", EnumSet.of(DispatcherType.REQUEST))
                .setAsyncSupported(true);
        ErrorPageErrorHandler errors = new ErrorPageErrorHandler();
        errors.addErrorPage(500, OrderServlet.ERROR_PAGE);
        context.setErrorHandler(errors);
        server.setHandler(context);

        server.start();
        Setup.serve(connector.getLocalPort());
    }

    private static SslContextFactory tls() throws Exception {
        SslContextFactory factory = new SslContextFactory.Server();
        factory.setSslContext(Setup.tls());
        return factory;
    }
}
