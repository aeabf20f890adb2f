package stress;

import java.util.Random;

/** Deep stacks, of which no two are alike. */
class Recursion implements Workload {
    private static int left(Random random, int depth) {
        return depth == 0 ? 0 : 1 + (random.nextBoolean() ? left(random, depth - 1)
                                                          : right(random, depth - 1));
    }

    private static int right(Random random, int depth) {
        return depth == 0 ? 0 : 1 + left(random, depth - 1);
    }

    @Override
    public void step(Random random) {
        int depth = random.nextInt(random.nextInt(20) == 0 ? 3000 : 200);
        Workload.check(left(random, depth) == depth, "a recursion lost count");
    }
}
