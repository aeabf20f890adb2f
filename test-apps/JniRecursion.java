/** Burns CPU at the bottom of a recursion through JNI, with inlinable methods between the calls. */
public class JniRecursion {
    static volatile long sink;

    /** Calls descend. */
    static native void viaJni(int depth);

    static void descend(int depth) { first(depth); }
    static void first(int depth) { second(depth); }
    static void second(int depth) { third(depth); }
    static void third(int depth) { fourth(depth); }

    static void fourth(int depth) {
        if (depth > 0) {
            viaJni(depth - 1);
        } else {
            bottom();
        }
    }

    static void bottom() {
        for (int i = 0; i < 200_000; i++) {
            sink += i;
        }
    }

    public static void main(String[] args) {
        System.loadLibrary("recursion");
        Input.onEachLine(line -> {});
        int depth = Integer.parseInt(args[0]);
        for (int round = 0; ; round++) {
            descend(depth);
            if (round == 50) {
                System.out.println("READY");
            }
        }
    }
}
