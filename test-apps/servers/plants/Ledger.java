package plants;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;

import servers.App;

/**
 * Planted: one payment in ten is synced to a slow disk. Decoy: a thread that syncs another file on
 * that disk all the time, and so waits far more.
 */
public final class Ledger implements App {
    private static final File DISK = new File(System.getProperty("disk"));

    public Ledger() {
        new Thread(Ledger::archive, "archiver").start();
    }

    @Override
    public void handle(String kind, int id, int ms) throws IOException, InterruptedException {
        if (PLANTED && kind.equals("pay") && id % 10 == 0)
            commit(id);
        Thread.sleep(ms);
    }

    private static void commit(int id) throws IOException {
        try (FileOutputStream journal = new FileOutputStream(new File(DISK, "journal"), true)) {
            journal.write(id);
            journal.getFD().sync();
        }
    }

    private static void archive() {
        try (FileOutputStream backup = new FileOutputStream(new File(DISK, "backup"), true)) {
            for (;;) {
                backup.write(1);
                backup.getChannel().force(false);
            }
        } catch (IOException e) {
            e.printStackTrace();
        }
    }
}
