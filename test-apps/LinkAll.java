import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.stream.Stream;

/** Links, and so verifies, every class of some modules, or of jars that are on the class path. */
public class LinkAll {
    static int classes;
    static int methods;

    static void link(String name) {
        try {
            Class<?> type = Class.forName(name, false, LinkAll.class.getClassLoader());
            for (Method method : type.getDeclaredMethods()) {
                int bodiless = Modifier.ABSTRACT | Modifier.NATIVE;
                if ((method.getModifiers() & bodiless) == 0 && !method.isBridge()) {
                    methods++;
                }
            }
            classes++;
        } catch (ClassNotFoundException | LinkageError e) {
            System.out.println("FAILED " + name + " " + e);
        }
    }

    static Path root(String source) throws IOException {
        if (source.endsWith(".jar")) {
            return FileSystems.newFileSystem(Paths.get(source), (ClassLoader) null).getPath("/");
        }
        return FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules", source);
    }

    public static void main(String[] sources) throws IOException {
        for (String source : sources) {
            Path root = root(source);
            try (Stream<Path> files = Files.walk(root)) {
                files.map(file -> root.relativize(file).toString())
                        .filter(file -> file.endsWith(".class") && !file.contains("module-info"))
                        .forEach(file -> link(file.replaceAll("\\.class$", "").replace('/', '.')));
            }
        }
        System.out.println("LINKED classes=" + classes + " methods=" + methods);
    }
}
