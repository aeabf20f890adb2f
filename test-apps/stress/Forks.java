package stress;

import java.util.Random;

/** Starts programs that use enough CPU to be hit by any timer that outlives exec. */
class Forks implements Workload {
    @Override
    public void step(Random random) throws Exception {
        String script = "i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done; exit 7";
        int status = new ProcessBuilder("sh", "-c", script).inheritIO().start().waitFor();
        Workload.check(status == 7, "a child ended with status " + status);
    }
}
