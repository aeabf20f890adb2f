package stress;

/** Something a JVM does over and over while it is profiled. It checks its own results. */
public interface Workload {
    /** One short round. {@code random} belongs to the calling thread. */
    void step(java.util.Random random) throws Exception;

    default int threads() {
        return 1;
    }

    static void check(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError(what);
        }
    }
}
