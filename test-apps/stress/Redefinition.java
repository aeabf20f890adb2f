package stress;

import java.io.File;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.util.Random;
import java.util.function.LongUnaryOperator;

/**
 * Another agent. It replaces a class that is being run and, while a file named "retransform"
 * exists, retransforms the service.
 */
public class Redefinition implements Workload {
    private static Instrumentation instrumentation;
    private final LongUnaryOperator operator = new Templates().make(1);

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    Redefinition() throws ReflectiveOperationException {
        Stress.daemon("redefined", 0, () -> {
            for (;;) {
                Workload.check(operator.applyAsLong(0) % 2 == 1, "no version gives this answer");
            }
        });
    }

    @Override
    public void step(Random random) throws Exception {
        int addend = random.nextInt(1000) | 1;
        instrumentation.redefineClasses(
                new ClassDefinition(operator.getClass(), Templates.bytes(1, addend)));
        long answer = operator.applyAsLong(0);
        Workload.check(answer == addend, "redefined to " + addend + ", but answered " + answer
                + " and then " + operator.applyAsLong(0));
        if (new File("retransform").exists()) {
            instrumentation.retransformClasses(Service.class);
        }
        Thread.sleep(random.nextInt(40));
    }
}
