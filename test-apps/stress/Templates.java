package stress;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;

/** Makes new classes by changing the digits in a compiled one's name and string constant. */
class Templates extends ClassLoader {
    private static final String TEMPLATE = read();

    /** Returns its argument plus the number in its name. */
    public static class Made00000000 implements LongUnaryOperator {
        @Override
        public long applyAsLong(long x) {
            return descend(x, 4) + Long.parseLong("+00000000");
        }

        private long descend(long x, int depth) {
            long sum = 0;
            for (int i = 0; i < 50; i++) {
                sum += new long[] {x ^ i}[0];
            }
            return depth > 0 ? descend(x + sum, depth - 1) - sum : x;
        }
    }

    private static String read() {
        try {
            URLConnection file = Templates.class.getResource("Templates$Made00000000.class")
                    .openConnection();
            byte[] bytes = new byte[file.getContentLength()];
            try (DataInputStream in = new DataInputStream(file.getInputStream())) {
                in.readFully(bytes);
            }
            return new String(bytes, StandardCharsets.ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String digits(int number) {
        return Integer.toString(100_000_000 + number % 100_000_000).substring(1);
    }

    static byte[] bytes(int name, int addend) {
        return TEMPLATE.replace("Made00000000", "Made" + digits(name))
                .replace("+00000000", "+" + digits(addend)).getBytes(StandardCharsets.ISO_8859_1);
    }

    LongUnaryOperator make(int number) throws ReflectiveOperationException {
        byte[] bytes = bytes(number, number);
        return (LongUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor()
                .newInstance();
    }
}
