package stress;

import java.util.Random;

/** A JNI library that has its own handlers for SIGURG, SIGPROF and SIGSEGV, and relies on them. */
class ForeignHandlers implements Workload {
    ForeignHandlers() {
        Native.installHandlers();
    }

    @Override
    public void step(Random random) throws InterruptedException {
        String problem = Native.exerciseHandlers();
        Workload.check(problem == null, problem);
        Thread.sleep(1);
    }
}
