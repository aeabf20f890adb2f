package stress;

import java.util.Random;
import java.util.function.LongUnaryOperator;

/** Loads classes that never come again, runs them until they are compiled, and unloads them. */
class ClassChurn implements Workload {
    private int made;

    @Override
    public void step(Random random) throws Exception {
        LongUnaryOperator operator = new Templates().make(++made);
        for (int i = random.nextInt(20) == 0 ? 20_000 : 300; i > 0; i--) {
            Workload.check(operator.applyAsLong(i) == i + made, "a new class's answer is wrong");
        }
        if (made % 100 == 0) {
            System.gc();
        }
    }
}
