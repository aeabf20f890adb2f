package stress;

import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.zip.CRC32;

/** An ordinary service: it computes, allocates, contends, sleeps, and catches the JVM's faults. */
class Service implements Workload {
    private final long[] answers = new long[64];
    private final ReentrantLock lock = new ReentrantLock();
    private final int[][] sometimesNull = {null, {7}};

    Service() {
        Arrays.setAll(answers, this::handle);
    }

    long handle(int request) {
        double[] values = new Random(request).doubles(500 + 20 * request).toArray();
        CRC32 digest = new CRC32();
        synchronized (this) {
            Arrays.sort(values);
        }
        lock.lock();
        try {
            for (int i = 0; i < values.length; i += 8) {
                digest.update(("v" + StrictMath.log(values[i]) + Math.sqrt(values[i])).getBytes());
            }
        } finally {
            lock.unlock();
        }
        try {
            return digest.getValue() + sometimesNull[request % 2][0] / (request % 3);
        } catch (NullPointerException | ArithmeticException expected) {
            return -digest.getValue();
        }
    }

    @Override
    public void step(Random random) {
        int request = random.nextInt(answers.length);
        Workload.check(handle(request) == answers[request], "a request's answer changed");
        LockSupport.parkNanos(random.nextInt(500_000));
    }

    @Override
    public int threads() {
        return 2;
    }
}
