package stress;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;

/** Virtual threads park at many depths and on sockets, while collections move their stacks. */
class FrozenStacks implements Workload {
    /** So many parameters that compiled code passes some on the stack. */
    private static long descend(int depth, long a, long b, long c, long d, long e, long f, long g) {
        byte[] garbage = new byte[2000];
        if (depth % 40 == 0)
            LockSupport.parkNanos(500_000);
        return depth == 0 ? a + g : garbage[depth] + 1 + descend(depth - 1, g, b, c, d, e, f, a);
    }

    private static long read(ServerSocket server) throws Exception {
        try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
            synchronized (socket) {
                return socket.getInputStream().read();
            }
        }
    }

    @Override
    public void step(Random random) throws Exception {
        try (var server = new ServerSocket(0, 10, InetAddress.getLoopbackAddress());
             var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Long>> depths = new ArrayList<>();
            for (int i = 0; i < 300; i++) {
                int depth = i;
                depths.add(executor.submit(() -> descend(depth, 1, 2, 3, 4, 5, 6, 7)));
            }
            if (random.nextInt(20) == 0)
                System.gc();
            for (int i = 0; i < depths.size(); i++)
                Workload.check(depths.get(i).get() == i + 8, "a virtual thread lost count");
            Future<Long> end = executor.submit(() -> read(server));
            try (Socket accepted = server.accept()) {
                Thread.sleep(random.nextInt(5));
                accepted.getOutputStream().write(7);
                Workload.check(end.get() == 7, "a virtual thread read the wrong byte");
            }
        }
    }
}
