package stress;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.util.Random;

/** Throws compiled code away while two threads are running it, by retargeting a call site. */
class Deoptimization implements Workload {
    private static final MutableCallSite SITE = new MutableCallSite(constant(1));
    private static final MethodHandle CALL = SITE.dynamicInvoker();

    private static MethodHandle constant(int value) {
        return MethodHandles.constant(int.class, value).asType(MethodType.methodType(int.class));
    }

    private static long sum(int depth) {
        long total = depth > 0 ? sum(depth - 1) : 0;
        try {
            for (int i = 0; i < 2000; i++) {
                total += (int) CALL.invokeExact() & 1;
            }
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
        return total;
    }

    @Override
    public void step(Random random) {
        for (int i = random.nextInt(100); i > 0; i--) {
            Workload.check(sum(9) == 20_000, "a sum changed across deoptimization");
        }
        SITE.setTarget(constant(random.nextInt() | 1));
    }

    @Override
    public int threads() {
        return 2;
    }
}
