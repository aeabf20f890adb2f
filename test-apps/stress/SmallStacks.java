package stress;

import java.util.Random;

/** Runs at the very end of the smallest stacks, in Java and in C. */
class SmallStacks implements Workload {
    private static int overflow(int depth) {
        try {
            return overflow(depth + 1);
        } catch (StackOverflowError expected) {
            return depth;
        }
    }

    @Override
    public void step(Random random) throws InterruptedException {
        Stress.daemon("small", 1, () -> {
            for (int i = 0; i < 20; i++) {
                Workload.check(overflow(0) > 0, "a thread had no stack at all");
            }
        }).join();
        Workload.check(Native.runOnSmallStack(), "a native thread's stack was overwritten");
    }
}
