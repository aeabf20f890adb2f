import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.ProtectionDomain;
import java.util.concurrent.locks.LockSupport;

/** Another agent. It redefines a class, as a hot fix does, or instruments it, as a tracer does. */
public class Patcher {
    static class Target {
        static String answer() {
            return "version 0, traced ___";
        }
    }

    private static Instrumentation instrumentation;
    private static int version;

    /** Each time that it sees the class, it adds a mark. Two marks mean that it saw its own work. */
    private static final ClassFileTransformer TRACER = new ClassFileTransformer() {
        @Override
        public byte[] transform(ClassLoader loader, String name, Class<?> redefined,
                ProtectionDomain domain, byte[] bytes) {
            return name.equals("Patcher$Target") ? replace(bytes, "(traced x*)_", "$1x") : null;
        }
    };

    private static class Rival implements Runnable {
        final Thread thread = new Thread(this);
        String outcome;

        @Override
        public void run() {
            try {
                outcome = retransform();
            } catch (Exception refused) {
                outcome = refused.toString();
            }
        }
    }

    private static final Rival RIVAL = new Rival();

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    private static byte[] replace(byte[] bytes, String pattern, String replacement) {
        return new String(bytes, StandardCharsets.ISO_8859_1).replaceAll(pattern, replacement)
                .getBytes(StandardCharsets.ISO_8859_1);
    }

    private static String redefine(String pattern, String replacement) throws Exception {
        byte[] bytes = Files.readAllBytes(
                Paths.get(Patcher.class.getResource("Patcher$Target.class").toURI()));
        instrumentation.redefineClasses(
                new ClassDefinition(Target.class, replace(bytes, pattern, replacement)));
        return answer();
    }

    static String answer() {
        return Target.answer();
    }

    static String patch() throws Exception {
        version = version % 9 + 1;
        return redefine("version 0", "version " + version);
    }

    static String revert() throws Exception {
        return redefine("version 0", "version 0");
    }

    /** The JVM shows this to every agent, and then refuses it, since it renames a method. */
    static String failToPatch() throws Exception {
        try {
            return redefine("answer", "reply_");
        } catch (UnsupportedOperationException refused) {
            return answer();
        }
    }

    static String retransform() throws Exception {
        instrumentation.retransformClasses(Target.class);
        return answer();
    }

    static String trace() throws Exception {
        instrumentation.addTransformer(TRACER, true);
        return retransform();
    }

    static String untrace() throws Exception {
        instrumentation.removeTransformer(TRACER);
        return retransform();
    }

    /**
     * Has a rival thread ask for a retransformation while the next one is under way. The rival gets
     * the class as soon as that ends, takes its time, and is refused, since it renames a method.
     */
    static String ambush() {
        instrumentation.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> redefined,
                    ProtectionDomain domain, byte[] bytes) {
                if (redefined != Target.class) {
                    return null;
                }
                boolean isRival = Thread.currentThread() == RIVAL.thread;
                if (isRival) {
                    instrumentation.removeTransformer(this);
                } else {
                    RIVAL.thread.start();
                }
                LockSupport.parkNanos(200_000_000);
                return isRival ? replace(bytes, "answer", "reply_") : null;
            }
        }, true);
        return answer();
    }

    /** A full collection frees what the JVM made of the refused file. */
    static String awaitRival() throws Exception {
        RIVAL.thread.join();
        System.gc();
        return RIVAL.outcome;
    }

    public static void main(String[] args) throws Exception {
        Orders.obey(Patcher.class);
    }
}
