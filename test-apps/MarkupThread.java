/** Computes for a moment in a thread that is named by its argument. */
public class MarkupThread {
    static volatile long sink;

    public static void main(String[] args) throws InterruptedException {
        Thread thread = new Thread(() -> {
            for (long i = 0; i < 40_000_000; i++) {
                sink += i;
            }
        }, args[0]);
        thread.start();
        thread.join();
    }
}
