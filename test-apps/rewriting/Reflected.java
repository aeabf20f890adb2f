import java.io.File;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Loads copies of the Subject classes, and describes all that reflection can see of them. */
public class Reflected {
    /** These are not about the class, or differ from one loader to another. */
    private static final String NOT_ASKED = "get(Class|ClassLoader|Module|Package|Signers"
            + "|ProtectionDomain|Methods|Fields|Constructors|Declaring.*able)|isAccessible";
    /** These give what a class declares, which is described in full. */
    private static final Pattern OWNED = Pattern.compile("getDeclared(Methods|Fields|Constructors)"
            + "|getParameters|getRecordComponents|getTypeParameters|getAnnotated(?!OwnerType).*");

    private static final Map<Class<?>, List<Method>> GETTERS = new HashMap<>();

    private static final List<List<Class<?>>> copies = new ArrayList<>();

    /** Loads another copy, and neither links nor initializes it. */
    static int load() throws Exception {
        URL folder = Reflected.class.getProtectionDomain().getCodeSource().getLocation();
        ClassLoader loader = new URLClassLoader(new URL[] {folder}, null);
        boolean has17 = Double.parseDouble(System.getProperty("java.class.version")) >= 61;
        List<Class<?>> copy = new ArrayList<>();
        for (String file : new TreeSet<>(Arrays.asList(new File(folder.toURI()).list()))) {
            if (file.startsWith("Subject") && (has17 || !file.startsWith("SubjectOf17"))) {
                copy.add(Class.forName(file.replace(".class", ""), false, loader));
            }
        }
        copies.add(copy);
        return copies.size();
    }

    private static void describe(String path, Object value, List<String> lines) throws Exception {
        if (value != null && value.getClass().isArray()) {
            lines.add(path + " has " + Array.getLength(value));
            for (int i = 0; i < Array.getLength(value); i++) {
                describe(path + "[" + i + "]", Array.get(value, i), lines);
            }
        } else {
            // Before JDK 12, an annotated type prints only its identity.
            lines.add(path + " = " + (value instanceof AnnotatedType ? "a type" : value));
        }
    }

    /** Every public getter of a reflective class, so that a new JDK's are covered too. */
    private static List<Method> findGetters(Class<?> type) {
        List<Method> getters = new ArrayList<>(Arrays.asList(type.getMethods()));
        for (Class<?> implemented : type.getInterfaces()) {
            getters.addAll(Arrays.asList(implemented.getMethods()));
        }
        getters.removeIf(getter -> getter.getParameterCount() > 0
                || !getter.getName().matches("(get|is|toGeneric).*")
                || getter.getName().matches(NOT_ASKED)
                || !getter.getDeclaringClass().getName().startsWith("java.")
                || !Modifier.isPublic(getter.getDeclaringClass().getModifiers()));
        Map<String, Method> byName = new TreeMap<>();
        getters.forEach(getter -> byName.put(getter.getName(), getter));
        return new ArrayList<>(byName.values());
    }

    private static void ask(String path, Object object, List<String> lines) throws Exception {
        for (Method getter : GETTERS.computeIfAbsent(object.getClass(), Reflected::findGetters)) {
            String name = getter.getName();
            Object value;
            try {
                value = getter.invoke(object);
            } catch (InvocationTargetException thrown) { // JDK 8, for an inner class's constructor
                lines.add(path + "." + name + " throws " + thrown.getCause().getClass());
                continue;
            }
            // The bounds of a type variable can name that variable.
            boolean isCycle = name.equals("getAnnotatedBounds") && path.contains(name);
            if (isCycle) {
                continue;
            }
            if (!OWNED.matcher(name).matches() || value == null) {
                describe(path + "." + name, value, lines);
                continue;
            }
            Object[] parts = value instanceof AnnotatedElement ? new Object[] {value}
                                                               : (Object[]) value;
            for (int i = 0; i < parts.length; i++) {
                ask(path + "." + name + "[" + i + "]", parts[i], lines);
            }
        }
    }

    /** A line for each copy, with tabs between its facts. */
    static String describe() throws Exception {
        for (List<Class<?>> copy : copies) {
            List<String> lines = new ArrayList<>();
            for (Class<?> type : copy) {
                ask(type.getName(), type, lines);
                if (type.getName().equals("Subject")) {
                    lines.add("called at " + ((Supplier<?>) type.newInstance()).get());
                }
            }
            System.out.println("COPY " + String.join("\t", lines));
        }
        return "described";
    }

    public static void main(String[] args) throws Exception {
        Orders.obey(Reflected.class);
    }
}
