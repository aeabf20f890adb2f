import java.util.ArrayList;
import java.util.LinkedList;

/**
 * One chain of calls through every kind of frame, for tests/replay/capture.c to follow an
 * instruction at a time. Each method stores its own depth before and after its call, so the true
 * stack is always known. The compiler commands in tests/replay/capture.sh fix each method's tier.
 */
public class Stepped {
    static final class Position {
        volatile long depth;
    }

    interface Callee {
        void viaInterface();
    }

    static final Position AT = new Position();
    static final RuntimeException REUSED = new IllegalStateException();
    static final Object[] OBJECTS = {new ArrayList<>(), new LinkedList<>()};
    static final byte[] BYTES = new byte[256];
    static final Callee[] CALLEES = {
        new Callee() {
            public void viaInterface() {
                AT.depth = 5;
                interpretedAgain(1, 2, 3, 4, 5, 6, 7, 8.0);
                AT.depth = 5;
            }
        },
        new Callee() { public void viaInterface() {} },
        new Callee() { public void viaInterface() {} },
    };
    static int turn;
    static long sink;

    static void interpreted() {
        AT.depth = 2;
        compiled();
        AT.depth = 2;
    }

    static void compiled() {
        AT.depth = 3;
        inlined();
        AT.depth = 3;
    }

    static void inlined() {
        AT.depth = 4;
        CALLEES[turn].viaInterface();
        AT.depth = 4;
    }

    /** Has more arguments than there are registers for. */
    static void interpretedAgain(int a, int b, int c, int d, int e, int f, int g, double h) {
        AT.depth = 6;
        callsNative();
        AT.depth = 6;
    }

    static void callsNative() {
        AT.depth = 7;
        viaJni();
        AT.depth = 7;
    }

    /** Calls calledBack. */
    static native void viaJni();

    static void calledBack() {
        AT.depth = 9;
        try {
            callsStubsAndThrows();
        } catch (IllegalStateException e) {
            AT.depth = 9;
        }
    }

    static void callsStubsAndThrows() {
        AT.depth = 10;
        System.arraycopy(BYTES, 0, BYTES, 128, 100 + turn);
        Object any = OBJECTS[(int) sink & 1];
        sink += (any instanceof Runnable ? 1 : 0) + (any instanceof Cloneable ? 2 : 0)
                + (any instanceof Iterable ? 4 : 0) + System.nanoTime();
        throw REUSED;
    }

    static native void prepare(Position at, Class<?> callee, int javaVersion);

    /** Follows the thread until the depth is set to 0. */
    static native void follow();

    static native boolean save(String path);

    public static void main(String[] args) {
        System.load(args[0]);
        System.gc(); // so that AT stays where it is
        prepare(AT, CALLEES[0].getClass(), Integer.parseInt(args[1]));
        for (int left = 60_000; left >= 0; left--) {
            turn = left % CALLEES.length;
            AT.depth = 0;
            if (left == 0) {
                follow();
            }
            AT.depth = 1;
            interpreted();
            AT.depth = 1;
            AT.depth = 0;
        }
        System.exit(save(args[2]) ? 0 : 1);
    }
}
