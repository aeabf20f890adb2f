/** Like {@link Spin}, but under a deep stack, so that its samples are large. */
public class DeepSpin {
    static void descend(int depth) {
        if (depth == 0) {
            Spin.spin();
        } else {
            descend(depth - 1);
        }
    }

    public static void main(String[] args) throws Exception {
        Thread spinner = new Thread(() -> descend(1500), "deep");
        spinner.setDaemon(true);
        spinner.start();
        Spin.main(args);
    }
}
