package servers;

import java.io.File;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.data.Stat;
import org.apache.zookeeper.server.DataNode;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZKDatabase;
import org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/** One ZooKeeper server, with its files in ./zookeeper, in which reading a node does its Work. */
public final class ZooKeeper {
    public static void main(String[] args) throws Exception {
        System.setProperty("zookeeper.forceSync", "no");
        FileTxnSnapLog log = new FileTxnSnapLog(new File("zookeeper"), new File("zookeeper"));
        ZooKeeperServer server = new ZooKeeperServer(log, 10_000, "");
        server.setZKDatabase(new ZKDatabase(log) {
            @Override
            public DataNode getNode(String path) {
                return super.getNode("/");
            }

            @Override
            public byte[] getData(String path, Stat stat, Watcher watcher) {
                return new Work(path).run();
            }
        });
        ServerCnxnFactory listener =
                ServerCnxnFactory.createFactory(Setup.anyPort(), 0, Setup.BACKLOG);
        listener.startup(server);
        Setup.serve(listener.getLocalPort());
    }
}
