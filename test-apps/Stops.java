import java.io.BufferedReader;
import java.io.InputStreamReader;

/** Makes the JVM stop its threads, in the way that each line of input names. */
public class Stops {
    static volatile Object sink;
    static volatile long total;
    static volatile boolean summing;

    /** C1 and the interpreter poll in every loop. C2, under the Serial collector, not in this. */
    static long checksum(int count) {
        long sum = 1;
        for (int i = 0; i < count; i++) sum = sum * 31 + (sum >>> 7 ^ i);
        return sum;
    }

    static void dumpDuringLoop() throws InterruptedException {
        summing = false;
        Thread summer = new Thread(() -> {
            summing = true;
            total = checksum(150_000_000);
        }, "summer");
        summer.start();
        while (!summing) Thread.sleep(1);
        Thread.sleep(20);
        sink = Thread.getAllStackTraces();
        summer.join();
    }

    static void outrunCollector() {
        for (int i = 0; i < 60_000; i++) sink = new byte[8192];
    }

    public static void main(String[] args) throws Exception {
        Object[] live = new Object[Integer.getInteger("live", 0)];
        for (int i = 0; i < live.length; i++) live[i] = new long[2];
        for (int i = 0; i < 20_000; i++) total = checksum(100);
        System.out.println("READY");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null;) {
            if (line.equals("loop")) dumpDuringLoop();
            else outrunCollector();
            System.out.println("DONE " + live.length);
        }
    }
}
