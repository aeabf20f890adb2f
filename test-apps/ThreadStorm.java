/** Starts thousands of threads a second, each of which works for a moment and ends. */
public class ThreadStorm {
    static volatile long sink;

    static void work() {
        long sum = 0;
        for (int i = 0; i < 20000; i++) {
            sum += i * sum + 1;
        }
        sink = sum;
    }

    static void storm() {
        try {
            while (true) {
                Thread[] threads = new Thread[4];
                for (int i = 0; i < threads.length; i++) {
                    threads[i] = new Thread(ThreadStorm::work);
                    threads[i].start();
                }
                for (Thread thread : threads) {
                    thread.join();
                }
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        Thread starter = new Thread(ThreadStorm::storm, "starter");
        starter.setDaemon(true);
        starter.start();
        System.out.println("READY");
        while (System.in.read() >= 0) {
            continue;
        }
    }
}
