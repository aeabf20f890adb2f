package stress;

import java.lang.management.ManagementFactory;
import java.util.Random;

/**
 * Asks for a safepoint and loads a class every few milliseconds. So whatever holds up safepoints,
 * or holds the JVM's locks on classes, shows as a stall.
 */
class Safepoints implements Workload {
    @Override
    public void step(Random random) throws Exception {
        long start = System.nanoTime();
        ManagementFactory.getThreadMXBean().findMonitorDeadlockedThreads();
        new Templates().make(1);
        Stress.noteStall(System.nanoTime() - start);
        Thread.sleep(2);
    }
}
