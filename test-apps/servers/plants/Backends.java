package plants;

import java.io.IOException;
import java.net.URL;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import servers.App;

/** For applications that call the servers of tests/servers/backends.py. */
final class Backends {
    /** Where the backend that this property names answers after so many ms. */
    static URL url(String property, int ms) throws IOException {
        return new URL("http://" + System.getProperty(property) + "/" + ms);
    }

    /** The long time only where the cause is planted, and never for the warm-up's odd ids. */
    static int planted(int id, int ms) {
        return App.PLANTED && id % 2 == 0 ? ms : 2;
    }

    static ExecutorService pool(String name, int size) {
        AtomicInteger count = new AtomicInteger();
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(size,
                task -> new Thread(task, name + "-" + count.incrementAndGet()));
        pool.prestartAllCoreThreads();
        return pool;
    }

    static void repeat(String name, int threads, Callable<?> work) {
        ExecutorService pool = pool(name, threads);
        for (int i = 0; i < threads; i++)
            pool.submit(() -> {
                for (;;)
                    work.call();
            });
    }
}
