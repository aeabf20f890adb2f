import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** A main thread that waits for one job, beside two threads with nothing to do. */
public final class Chores {
    private static <T> FutureTask<T> start(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return task;
    }

    public static void main(String[] args) throws Exception {
        start(Chores::tick);
        start(Chores::poll);
        FutureTask<Void> job = start(Chores::job);

        // The tests name this line, and the one in finish.
        finish(job);
    }

    private static void finish(FutureTask<Void> job) throws Exception {
        job.get();
    }

    private static Void job() throws InterruptedException {
        work(2000);
        return null;
    }

    private static Void tick() throws InterruptedException {
        for (;;)
            Thread.sleep(100);
    }

    private static Void poll() throws InterruptedException {
        for (;;)
            work(100);
    }

    private static void work(int ms) throws InterruptedException {
        Thread.sleep(ms);
    }
}
