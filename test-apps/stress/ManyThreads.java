package stress;

import java.io.FileInputStream;
import java.io.IOException;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** Keeps 2,000 threads that seldom wake, and needs 900 descriptors for itself. */
class ManyThreads implements Workload {
    private final Thread[] threads = new Thread[2000];

    ManyThreads() {
        for (int i = 0; i < threads.length; i++) {
            threads[i] = Stress.daemon("sleeper-" + i, 256 * 1024, () -> {
                for (;;) {
                    LockSupport.park();
                }
            });
        }
    }

    @Override
    public void step(Random random) throws IOException {
        FileInputStream[] files = new FileInputStream[900];
        for (int i = 0; i < files.length; i++) {
            files[i] = new FileInputStream("/dev/null");
        }
        for (FileInputStream file : files) {
            file.close();
        }
        LockSupport.unpark(threads[random.nextInt(threads.length)]);
    }
}
