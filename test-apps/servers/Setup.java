package servers;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.security.KeyStore;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.Logger;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** What every server here is told by system properties, and how it starts and ends. */
final class Setup {
    static final String ADDRESS = System.getProperty("address", "127.0.0.1");
    static final int WORKERS = Integer.getInteger("workers", 100);
    static final boolean VIRTUAL = Boolean.getBoolean("virtual");
    /** A PKCS #12 file, which turns TLS on. */
    static final String KEYSTORE = System.getProperty("keystore");
    static final String PASSWORD = "testing";
    static final int BACKLOG = 4096;

    static {
        LogManager.getLogManager().reset();
        Logger.getLogger("").setLevel(Level.OFF);
    }

    /** Null unless -Dapp names one. */
    static final App APP = newApp(System.getProperty("app"));

    private static App newApp(String name) {
        try {
            return name == null ? null : (App) Class.forName(name).getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    static InetSocketAddress anyPort() {
        return new InetSocketAddress(ADDRESS, 0);
    }

    static ExecutorService workers() throws ReflectiveOperationException {
        if (VIRTUAL)
            return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor")
                    .invoke(null);
        return pool("worker", WORKERS);
    }

    static ExecutorService pool(String name, int size) {
        AtomicInteger count = new AtomicInteger();
        return Executors.newFixedThreadPool(size,
                task -> new Thread(task, name + "-" + count.incrementAndGet()));
    }

    static SSLContext tls() throws Exception {
        KeyStore store = KeyStore.getInstance("PKCS12");
        try (InputStream in = new FileInputStream(KEYSTORE)) {
            store.load(in, PASSWORD.toCharArray());
        }
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(store, PASSWORD.toCharArray());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        return context;
    }

    /** Announces the port, and ends the JVM when standard input ends. */
    static void serve(int port) throws IOException {
        System.out.println("READY " + port);
        while (System.in.read() >= 0)
            continue;
        System.exit(0);
    }
}
