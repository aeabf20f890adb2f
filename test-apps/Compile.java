import java.io.ByteArrayOutputStream;
import javax.tools.ToolProvider;

/** Runs javac with the given arguments on the main thread, again and again. */
public class Compile {
    public static void main(String[] args) {
        Input.onEachLine(line -> {});
        System.out.println("READY");
        for (;;) {
            ByteArrayOutputStream log = new ByteArrayOutputStream();
            int status = ToolProvider.getSystemJavaCompiler().run(null, log, log, args);
            System.out.println(status == 0 ? "COMPILED" : "FAILED " + log);
        }
    }
}
