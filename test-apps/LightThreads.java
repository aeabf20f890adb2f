import java.util.concurrent.CountDownLatch;

/** At the first input, many waiting threads each allocate 1 MiB, and the total is printed. */
public class LightThreads {
    static final int THREADS = 400;
    static final int BYTES = 1 << 20;
    static final int ARRAY_HEADER = 16;
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        CountDownLatch go = new CountDownLatch(1);
        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) {
            threads[i] = new Thread(() -> allocateAfter(go));
            threads[i].start();
        }
        System.out.println("READY");
        System.in.read();
        go.countDown();
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println((long) THREADS * BYTES);
        while (System.in.read() >= 0) {
            // Input only tells when to end.
        }
    }

    static void allocateAfter(CountDownLatch go) {
        try {
            go.await();
        } catch (InterruptedException e) {
            return;
        }
        for (int i = 0; i < BYTES / 1024; i++) {
            sink = new byte[1024 - ARRAY_HEADER];
        }
    }
}
