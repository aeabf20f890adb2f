import java.lang.reflect.Method;

/** Looks at the JVM as another agent would. */
final class Inspect {
    static {
        System.loadLibrary("inspect");
    }

    /** The length of the bytecode that a new call would run. */
    static native int codeLength(Method method);

    /** Takes, for good, the capability that only one agent can hold. */
    static native boolean claimAllocationSampling();
}
