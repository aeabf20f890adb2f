/** On a line of input, fills its heap to the last byte, and says so. Ends with its input. */
public class FullHeap {
    static Object[] kept;

    public static void main(String[] args) throws Exception {
        byte[] ready = "READY\n".getBytes();
        java.io.OutputStream out = new java.io.FileOutputStream(java.io.FileDescriptor.out);
        out.write(ready);
        System.in.read();
        for (int size = 1 << 16; size > 0; size /= 4) {
            try {
                while (true) {
                    Object[] more = new Object[size];
                    more[0] = kept;
                    kept = more;
                }
            } catch (OutOfMemoryError e) {
                continue;
            }
        }
        out.write(ready);
        while (System.in.read() >= 0) {
            continue;
        }
        kept = null;
    }
}
