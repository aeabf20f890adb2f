/**
 * A program whose every call is known: method cN_x calls only methods c(N+1)_*. It goes through
 * virtual calls, exceptions, a monitor, JNI and back, and is deoptimized again and again.
 */
public class CallGraph {
    static final RuntimeException UNWIND = new IllegalStateException();
    static final int[] DATA = new int[512];
    static final Object LOCK = new Object();
    static int phase;
    static long sink;

    interface Step {
        int c3_step(int x);
    }

    static final Step[] STEPS = {
        new Step() { public int c3_step(int x) { return c4_copy(x); } },
        new Step() { public int c3_step(int x) { return c4_throw(x) + 1; } },
        new Step() { public int c3_step(int x) { return c4_native(x) - 1; } },
        new Step() { public int c3_step(int x) { return c4_wide(x, 1, 2, 3, 4, 5, 6, 7, 8.0); } },
    };

    static int c1_catch(int x) {
        try {
            return c2_dispatch(x);
        } catch (IllegalStateException e) {
            return c2_locked(x);
        }
    }

    static int c1_rare(int x) {
        // Each branch is first taken long after the method was compiled without it.
        switch (phase % 8) {
            case 1: x += 11; break;
            case 2: x *= 3; break;
            case 3: x ^= 77; break;
            case 4: x -= 5; break;
            case 5: x >>= 1; break;
            case 6: x = ~x; break;
            default: break;
        }
        return c2_locked(x);
    }

    static int c2_dispatch(int x) {
        return STEPS[x & 3].c3_step(x >>> 2);
    }

    static int c2_locked(int x) {
        synchronized (LOCK) {
            return c3_allocate(x);
        }
    }

    static int c3_allocate(int x) {
        int[] fresh = new int[x & 63];
        return c4_copy(fresh.length) + fresh.hashCode();
    }

    static int c4_copy(int x) {
        System.arraycopy(DATA, x & 127, DATA, 256, x & 255);
        return c5_time(x);
    }

    static int c4_throw(int x) {
        if ((x & 3) == 0) {
            throw UNWIND;
        }
        return c5_leaf(x);
    }

    /** Calls c5_callback. */
    static native int c4_native(int x);

    static int c4_wide(int a, int b, int c, int d, int e, int f, int g, int h, double i) {
        return c5_leaf(a + b + c + d + e + f + g + h + (int) Math.sin(i + a));
    }

    static int c5_time(int x) {
        return x + (int) System.nanoTime();
    }

    static int c5_leaf(int x) {
        return x * 31 + 7;
    }

    static int c5_callback(int x) {
        return c6_leaf(x) + 1;
    }

    static int c6_leaf(int x) {
        for (int i = 0; i < 40; i++) {
            x = x * 17 + i;
        }
        return x;
    }

    static void c0_round() {
        for (int i = 0; i < 2000; i++) {
            sink += c1_catch(i) + c1_rare(i);
        }
    }

    public static void main(String[] args) {
        System.loadLibrary("sampled");
        Input.onEachLine(line -> {});
        System.out.println("READY");
        for (long start = System.nanoTime(); ; c0_round()) {
            phase = (int) ((System.nanoTime() - start) / 300_000_000);
        }
    }
}
