import java.io.IOException;

/** Virtual threads that work 30 frames down. One yields there, so its callers stay frozen. */
public class VirtualDeep {
    static volatile long sink;

    static void work() {
        for (int i = 0; i < 100_000; i++) {
            sink = sink * 31 + i;
        }
    }

    static int descend(int depth, boolean yields) {
        if (depth > 0) {
            return descend(depth - 1, yields) + 1;
        }
        if (yields) {
            Thread.yield();
            afterYield();
        } else {
            withoutYield();
        }
        return 0;
    }

    static void afterYield() {
        work();
    }

    static void withoutYield() {
        work();
    }

    static void root() {
        for (;;) {
            descend(30, false);
            descend(30, true);
        }
    }

    public static void main(String[] args) throws IOException {
        Thread.startVirtualThread(VirtualDeep::root);
        System.out.println("READY");
        System.in.read();
    }
}
