import com.sun.net.httpserver.Filter;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.IntSupplier;

/** Makes known numbers of calls, for --span. See {@link Orders}. */
public class Timed {
    static class Base {
        int inherited() {
            return 1;
        }
    }

    static class Work extends Base implements Function<String, Integer> {
        static int overloaded(int n) {
            return n + 1;
        }

        static long overloaded(long a, double b) {
            return a + (long) b;
        }

        static int recursive(int n) {
            return n == 0 ? 0 : 1 + recursive(n - 1);
        }

        static void failing(int n) {
            throw new IllegalStateException("failure " + n);
        }

        static synchronized void sleeping() throws InterruptedException {
            Thread.sleep(20);
        }

        static native void elsewhere();

        /** Has a bridge. */
        @Override
        public Integer apply(String text) {
            return text.length();
        }
    }

    public static class Plugin implements IntSupplier {
        @Override
        public int getAsInt() {
            return 5;
        }
    }

    public static class Guarded implements IntSupplier {
        @Override
        public int getAsInt() {
            return 6;
        }
    }

    static final URL[] HOME = {Timed.class.getProtectionDomain().getCodeSource().getLocation()};
    static final Semaphore inside = new Semaphore(0);
    static volatile boolean released;
    static Thread holder;

    static String calls() throws Exception {
        long sum = Work.recursive(29);
        Function<String, Integer> bridged = new Work();
        for (int i = 0; i < 50; i++) {
            sum += Work.overloaded(i) + Work.overloaded(i, 2.5) + bridged.apply("four");
        }
        String failure = null;
        for (int i = 0; i < 7; i++) {
            try {
                Work.failing(i);
            } catch (IllegalStateException e) {
                failure = e.getMessage() + " " + e.getStackTrace()[0];
            }
        }
        long start = System.nanoTime();
        for (int i = 0; i < 5; i++) {
            Work.sleeping();
        }
        return sum + " " + failure + " slept_ns=" + (System.nanoTime() - start);
    }

    static int callIn(ClassLoader loader, String name) throws ReflectiveOperationException {
        return ((IntSupplier) loader.loadClass(name).getConstructor().newInstance()).getAsInt();
    }

    /** Loads classes anew, in loaders that do not know this one. */
    static int plugins() throws Exception {
        ClassLoader sandbox = new URLClassLoader(HOME, null) {
            @Override
            protected Class<?> loadClass(String name, boolean link) throws ClassNotFoundException {
                if (name.contains("Everytick")) {
                    throw new ClassNotFoundException(name);
                }
                return super.loadClass(name, link);
            }
        };
        return callIn(new URLClassLoader(HOME, null), "Timed$Plugin")
                + callIn(new URLClassLoader(HOME, null), "Timed$Plugin")
                + callIn(sandbox, "Timed$Guarded")
                + new java.util.StringJoiner("").add("ab").length();
    }

    static int length() throws Exception {
        return Inspect.codeLength(Work.class.getDeclaredMethod("recursive", int.class));
    }

    static void hold() {
        inside.release();
        while (!released) {
            Orders.spin(1000);
        }
    }

    /** Leaves a thread running in {@code hold}, until {@code release}. */
    static String enter() throws InterruptedException {
        released = false;
        holder = new Thread(Timed::hold, "holder");
        holder.setDaemon(true);
        holder.start();
        inside.acquire();
        return "in";
    }

    static String release() throws InterruptedException {
        released = true;
        holder.join();
        return "out";
    }

    static int tiny(int n) {
        if (n % 50000 == 0) {
            Orders.spin(2000000);
        }
        return n & 1;
    }

    static long flood() throws InterruptedException {
        Thread[] threads = new Thread[2];
        for (int t = 0; t < threads.length; t++) {
            threads[t] = new Thread(() -> {
                for (int i = 0; i < 2500000; i++) {
                    tiny(i);
                }
            });
            threads[t].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return 5000000;
    }

    /** Returns the nanoseconds of one call of {@code tiny}, at best. */
    static double bench() {
        long best = Long.MAX_VALUE;
        int sum = 0;
        for (int round = 0; round < 300; round++) {
            long start = System.nanoTime();
            for (int i = 1; i <= 40000; i++) {
                sum += tiny(i);
            }
            best = Math.min(best, System.nanoTime() - start);
        }
        return sum == 0 ? 0 : best / 40000.0;
    }

    static class Passing extends Filter {
        @Override
        public void doFilter(HttpExchange exchange, Chain chain) throws IOException {
            chain.doFilter(exchange);
        }

        @Override
        public String description() {
            return "hands the request on";
        }
    }

    static int requests() throws IOException {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        HttpServer server = HttpServer.create(new InetSocketAddress(loopback, 0), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        }).getFilters().add(new Passing());
        server.start();
        URL url = new URL("http", "127.0.0.1", server.getAddress().getPort(), "/");
        int answered = 0;
        for (int i = 0; i < 25; i++) {
            answered += ((HttpURLConnection) url.openConnection()).getResponseCode() == 204 ? 1 : 0;
        }
        server.stop(0);
        return answered;
    }

    public static void main(String[] args) throws Exception {
        Orders.obey(Timed.class);
    }
}
