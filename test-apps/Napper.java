/** One thread sleeps for 2 ms at a time, until the input ends. */
public class Napper {
    public static void main(String[] args) {
        Input.repeat("napper", () -> Thread.sleep(2));
        Input.onEachLine(System.out::println);
        System.out.println("READY");
        java.util.concurrent.locks.LockSupport.park();
    }
}
