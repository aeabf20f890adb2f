import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;

/**
 * Keeps the main thread in code that is hard to walk. Each line of input names the next workload,
 * and is echoed once that is running.
 */
public class Shapes {
    static volatile String wanted;
    static volatile int round;
    static long sink;

    interface Shape {
        int area(int x);
    }

    abstract static class Base implements Shape {
        abstract int edge(int x);
    }

    static final class Circle extends Base {
        public int area(int x) { return x * 3; }
        int edge(int x) { return x + 1; }
    }

    static final class Square extends Base {
        public int area(int x) { return x * x; }
        int edge(int x) { return x + 2; }
    }

    static final class Line extends Base {
        public int area(int x) { return x ^ 5; }
        int edge(int x) { return x + 3; }
    }

    static final class Dot extends Base {
        public int area(int x) { return x >> 1; }
        int edge(int x) { return x + 4; }
    }

    static final Base[] BASES = {new Circle(), new Square(), new Line(), new Dot()};
    static final Shape[] SHAPES = {new Dot(), new Line(), new Square(), new Circle()};

    static void megamorphic() {
        int x = 0;
        for (int i = 0; i < 10000; i++) {
            x += SHAPES[i & 3].area(x) + BASES[i & 3].edge(x);
        }
        sink += x;
    }

    static final byte[] BYTES = new byte[8192];
    static final long[] LONGS = new long[1024];
    static final Object[] OBJECTS = new Object[256];
    static final String[] STRINGS = new String[256];
    static final Object[] ARRAYS = {BYTES, LONGS, OBJECTS};

    static void arraycopy() {
        for (int i = 0; i < 1000; i++) {
            System.arraycopy(BYTES, i, BYTES, 4096, i * 2);
            System.arraycopy(LONGS, 0, LONGS, 1, i);
            System.arraycopy(OBJECTS, 0, STRINGS, 0, i & 63);
            System.arraycopy(ARRAYS[i % 3], 0, ARRAYS[i % 3], 128, i & 127);
        }
    }

    static void nanotime() {
        for (int i = 0; i < 1000; i++) {
            sink += System.nanoTime() + System.currentTimeMillis();
        }
    }

    static final RuntimeException REUSED = new IllegalStateException();

    static int thrower(int depth, int i) {
        if (depth == 0) {
            throw i % 8 == 0 ? new IllegalArgumentException() : REUSED;
        }
        return thrower(depth - 1, i) + 1;
    }

    static void exceptions() {
        for (int i = 0; i < 100; i++) {
            try {
                sink += thrower(i % 7, i);
            } catch (RuntimeException e) {
                sink++;
            }
        }
    }

    public static int twice(int x) { return x * 2; }
    public static int thrice(int x) { return x * 3; }

    static void reflection() throws Exception {
        Method[] methods = {
            Shapes.class.getMethod("twice", int.class), Shapes.class.getMethod("thrice", int.class)
        };
        for (int i = 0; i < 10000; i++) {
            sink += (Integer) methods[i & 1].invoke(null, i);
        }
    }

    static MethodHandle[] handles;

    static void handles() throws Throwable {
        if (handles == null) {
            MethodType type = MethodType.methodType(int.class, int.class);
            MethodHandles.Lookup lookup = MethodHandles.lookup();
            MethodHandle twice = lookup.findStatic(Shapes.class, "twice", type);
            MethodHandle area = lookup.findVirtual(Shape.class, "area", type);
            handles = new MethodHandle[] {
                twice, area.bindTo(SHAPES[0]), area.bindTo(SHAPES[1]),
                MethodHandles.filterReturnValue(twice, lookup.findStatic(Shapes.class, "thrice", type))
            };
        }
        for (int i = 0; i < 10000; i++) {
            sink += (int) handles[i & 3].invokeExact(i);
        }
    }

    static final Object[] CAST = {new java.util.ArrayList<>(), new java.util.LinkedList<>()};

    /** With several interfaces in turn, C1's code calls a stub with its arguments on the stack. */
    static void casts() {
        for (int i = 0; i < 1000; i++) {
            Object any = CAST[i & 1];
            sink += (any instanceof Runnable ? 1 : 0) + (any instanceof Cloneable ? 2 : 0)
                    + (any instanceof Iterable ? 4 : 0);
        }
    }

    /**
     * Small enough to be inlined, and a chain of 36 short steps, each of which waits for the last.
     * So it holds nearly all of the time on any processor: a sample that lands an instruction late,
     * or a step that the compiler gives to the caller, moves only one step's share. A few slow
     * instructions, such as divisions, would make the answer depend on their cost.
     */
    static long hotLeaf(long x) {
        x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29;
        x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29;
        x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29;
        x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29;
        x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29;
        x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29; x *= x | 3; x ^= x >>> 29;
        return x;
    }

    static void inlined() {
        long x = sink | 1;
        for (int i = 0; i < 10000; i++) {
            x = hotLeaf(x) + i;
        }
        sink = x;
    }

    static int descend(int depth) {
        if (depth > 0) {
            return descend(depth - 1) + 1;
        }
        for (int i = 0; i < 100; i++) {
            inlined();
        }
        return 0;
    }

    static void work(String name) throws Throwable {
        switch (name) {
            case "megamorphic": megamorphic(); break;
            case "arraycopy": arraycopy(); break;
            case "nanotime": nanotime(); break;
            case "exceptions": exceptions(); break;
            case "reflection": reflection(); break;
            case "handles": handles(); break;
            case "casts": casts(); break;
            case "inlined": inlined(); break;
            case "deep": descend(100); break;
            case "idle": Thread.sleep(10); break;
            default: throw new IllegalArgumentException(name);
        }
    }

    public static void main(String[] args) throws Throwable {
        wanted = args[0];
        Input.onEachLine(line -> {
            wanted = line;
            System.out.println(line);
        });
        System.out.println("READY");
        String[] names = null;
        for (String now = null; ; round++) {
            if (!wanted.equals(now)) {
                now = wanted;
                names = now.split(",");
            }
            // A clock, and not a count, gives each workload of a list the same time.
            work(names[(int) ((System.nanoTime() >>> 24) % names.length)]);
        }
    }
}
