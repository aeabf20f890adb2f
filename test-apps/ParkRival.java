import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Waits for a lock, beside another profiler that binds Unsafe.park. See {@link Orders}. */
public class ParkRival {
    private static Class<?> unsafe;

    private static native void learn(Class<?> unsafe);

    private static native void bind(Class<?> unsafe);

    private static native long parks();

    static String startRival() {
        bind(unsafe);
        return "started";
    }

    /** Waits 20 times, and returns how many parks the other profiler saw. */
    static long contend() throws InterruptedException {
        parks();
        for (int i = 0; i < 20; i++) {
            new Semaphore(0).tryAcquire(5, TimeUnit.MILLISECONDS);
        }
        return parks();
    }

    public static void main(String[] args) throws Exception {
        boolean isJava8 = System.getProperty("java.version").startsWith("1.");
        unsafe = Class.forName(isJava8 ? "sun.misc.Unsafe" : "jdk.internal.misc.Unsafe");
        System.loadLibrary("park_rival");
        learn(unsafe);
        Orders.obey(ParkRival.class);
    }
}
