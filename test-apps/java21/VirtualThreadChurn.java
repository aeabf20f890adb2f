package stress;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;

/** Virtual threads that yield and park at many depths, some of them holding a monitor. */
class VirtualThreadChurn implements Workload {
    private final Service service = new Service();

    private static int descend(int depth) {
        if (depth % 8 == 0) {
            Thread.yield();
        }
        if (depth == 0) {
            synchronized (new Object()) {
                LockSupport.parkNanos(1000);
            }
            return 0;
        }
        return 1 + descend(depth - 1);
    }

    @Override
    public void step(Random random) throws Exception {
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            Future<?> request = executor.submit(() -> service.step(random));
            List<Future<Integer>> depths = new ArrayList<>();
            for (int i = 0; i < 100; i++) {
                int depth = i;
                depths.add(executor.submit(() -> descend(depth)));
            }
            for (int i = 0; i < depths.size(); i++) {
                Workload.check(depths.get(i).get() == i, "a virtual thread lost count");
            }
            request.get();
        }
    }
}
