import java.io.StringReader;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.ArrayList;
import java.util.List;

/** Methods of the shapes that a bytecode rewriter gets wrong. Prints what each returns. */
public class Bytecodes {
    @Target(ElementType.TYPE_USE)
    @Retention(RetentionPolicy.RUNTIME)
    @interface Seen {
        String[] value() default {};
    }

    @Target(ElementType.TYPE_USE)
    @interface Unseen {}

    interface Doubler {
        default long twice(long x) {
            return x < 0 ? 0 : 2 * x;
        }
    }

    static final Object LOCK = new Object();

    static void nothing() {}

    static int loopAtStart(int n) {
        while (n > 3) {
            n -= 2;
        }
        return n;
    }

    static int switches(int n) {
        switch (n) {
        case 0: return 10;
        case 1: return 11;
        case 2: break;
        default:
            switch (n * 1000) {
            case 3000: return 13;
            case 500000: return 14;
            default: n += 1000;
            }
        }
        return n;
    }

    static String branchInsideNew(int n) {
        if (n == 0) {
            return "";
        }
        return new StringBuilder(new String(n > 2 ? "big" : "small")).toString();
    }

    double wideParameters(long a, double b, int[][] c, List<String> d, float e) {
        for (long i = 0; i < a; i++) {
            double step = i * b;
            if (step > 4) {
                return step + c.length + d.size() + e;
            }
        }
        return -1;
    }

    static synchronized int lockedMethod(int n) {
        if (n == 1) {
            throw new IllegalStateException();
        }
        return n;
    }

    static int lockedBlocks(int n, Object inner) {
        synchronized (LOCK) {
            if (n == 0) {
                return 0;
            }
            synchronized (inner) {
                try {
                    return 12 / (n - 2);
                } catch (ArithmeticException e) {
                    return lockedMethod(n - 1);
                }
            }
        }
    }

    static int annotated(Object o, int n) throws Exception {
        if (n == 0) {
            return 0;
        }
        @Seen({"a", "b"}) List<@Unseen String> list = new @Seen ArrayList<>();
        try (@Seen StringReader reader = new StringReader("x")) {
            list.add(o instanceof @Unseen String ? (@Seen String) o : "");
            return reader.read() / (n - 1);
        } catch (@Seen ArithmeticException e) {
            return -1;
        } finally {
            list.clear();
        }
    }

    static int recurse(int n) {
        return n < 2 ? n : recurse(n - 1) + recurse(n - 2);
    }

    public static void main(String[] args) throws Exception {
        for (int n = 0; n < 6; n++) {
            nothing();
            double wide =
                    new Bytecodes().wideParameters(n, 1.5, new int[2][], new ArrayList<>(), 1);
            System.out.println("RESULT " + loopAtStart(n) + " " + switches(n) + " "
                    + branchInsideNew(n) + " " + wide + " " + annotated("s", n) + " " + recurse(n)
                    + " " + new Doubler() {}.twice(n));
            try {
                System.out.println("RESULT " + lockedBlocks(n, new Object()));
            } catch (IllegalStateException e) {
                System.out.println("RESULT " + java.util.Arrays.toString(e.getStackTrace()));
            }
        }
    }
}
