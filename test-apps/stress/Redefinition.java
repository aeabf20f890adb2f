package stress;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.util.Random;
import java.util.function.LongUnaryOperator;

/** Another agent, which replaces a class that is being run and retransforms the service. */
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
        Workload.check(operator.applyAsLong(0) == addend, "a redefinition did not take");
        instrumentation.retransformClasses(Service.class);
        Thread.sleep(random.nextInt(40));
    }
}
