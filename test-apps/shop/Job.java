package shop;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Background work on a thread of its own. */
final class Job {
    private final ExecutorService executor;
    private final Runnable work;

    Job(String name, Runnable work) {
        this.executor = Executors.newSingleThreadExecutor(task -> daemon(name, task));
        this.work = work;
    }

    void request() {
        executor.execute(work);
    }

    static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        return thread;
    }

    static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
