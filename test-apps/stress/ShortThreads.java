package stress;

import java.util.Random;

/** Starts Java threads, and native ones that attach to the JVM, which end at once. */
class ShortThreads implements Workload {
    @Override
    public void step(Random random) throws InterruptedException {
        Thread[] seen = new Thread[1];
        Thread thread = Stress.daemon("short", 0, () -> seen[0] = Thread.currentThread());
        thread.join();
        Workload.check(seen[0] == thread, "a thread did not know itself");
        Workload.check(Native.runShortThread(), "a native thread lost its thread-local values");
    }

    @Override
    public int threads() {
        return 2;
    }
}
