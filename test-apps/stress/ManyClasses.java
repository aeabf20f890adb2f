package stress;

import java.util.Random;
import java.util.function.LongUnaryOperator;

/** Keeps -Dclasses=N classes loaded, all from one loader, and calls them now and then. */
class ManyClasses implements Workload {
    private final LongUnaryOperator[] operators =
            new LongUnaryOperator[Integer.getInteger("classes")];

    ManyClasses() throws ReflectiveOperationException {
        Templates loader = new Templates();
        for (int i = 0; i < operators.length; i++) {
            operators[i] = loader.make(i);
        }
    }

    @Override
    public void step(Random random) throws InterruptedException {
        int i = random.nextInt(operators.length);
        Workload.check(operators[i].applyAsLong(1) == 1 + i, "a class's answer is wrong");
        Thread.sleep(1);
    }
}
