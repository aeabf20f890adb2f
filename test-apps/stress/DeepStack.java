package stress;

import java.util.Random;

/** Does all its work 5,000 frames down. */
class DeepStack implements Workload {
    private static int descend(Random random, int depth) {
        if (depth > 0) {
            return 1 + descend(random, depth - 1);
        }
        return random.ints(100_000, 0, 10).max().getAsInt() / 10;
    }

    @Override
    public void step(Random random) {
        Workload.check(descend(random, 5000) == 5000, "a recursion lost count");
    }
}
