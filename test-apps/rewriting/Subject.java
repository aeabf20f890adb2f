import java.io.IOException;
import java.io.Serializable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.List;
import java.util.function.Supplier;

/** Classes with every attribute that reflection reads, and that Java 8 can express. */
@Subject.Mark("class")
public class Subject<@SubjectUse("variable") T extends @SubjectUse("bound") Comparable<T>>
        implements @SubjectUse("interface") Serializable, Supplier<String> {
    @Retention(RetentionPolicy.RUNTIME)
    public @interface Mark {
        String value() default "none";

        Kind[] kinds() default {Kind.ROUND};
    }

    public enum Kind {
        @Mark("constant")
        ROUND {
            @Override
            int sides(int scale) {
                return 0;
            }
        };

        abstract int sides(int scale);
    }

    public interface Greeter {
        String name(@Mark int tenant);

        default String greet(final String greeting) {
            return greeting + name(1);
        }
    }

    class Inner {
        Inner(@Mark("inner") String label) {}

        void touch(@SubjectUse("receiver") Inner this, long when) {}
    }

    @Mark("field")
    static final String CONSTANT = "constant";
    static final Object IN_INITIALIZER = new Object() {
        @Override
        public boolean equals(Object other) {
            return false;
        }
    };

    transient List<@SubjectUse("element") ? extends T> items;

    @Mark("constructor")
    public Subject() {
        class InConstructor {
            void touch(int times) {}
        }
    }

    Subject(@Mark("first") T first, int... rest) {}

    @Deprecated
    @Mark(value = "method", kinds = {})
    <R extends Number> @SubjectUse("result") R find(@Mark("id") final long orderId,
            List<@SubjectUse("argument") R> candidates)
            throws @SubjectUse("thrown") IOException {
        Greeter anonymous = new Greeter() {
            @Override
            public String name(int tenant) {
                return "order " + orderId;
            }
        };
        class Local {
            String touch(String text) {
                return anonymous.greet(text);
            }
        }
        return candidates.stream().filter(one -> one != null).findAny().orElse(null);
    }

    synchronized void find(String name) {}

    void find(int number, double weight) {}

    native void find(byte[] key);

    /** Its name is U+1D49C and "pply". */
    static void \uD835\uDC9Cpply(int größe) {}

    @Override
    public String get() {
        \uD835\uDC9Cpply(1);
        return new Throwable().getStackTrace()[0].toString();
    }
}
