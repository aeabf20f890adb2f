package plants;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import servers.App;

/**
 * Planted: a transfer and a refund take an account's monitor and the ledger's lock in opposite
 * orders. Decoy: three threads that wait for a lock far longer, in no cycle.
 */
public final class Transfers implements App {
    private static final class Account {}

    private final Account account = new Account();
    private final Lock ledger = new ReentrantLock();
    private final CountDownLatch bothBegun = new CountDownLatch(2);

    public Transfers() {
        for (int i = 0; i < 4; i++) {
            Thread thread = new Thread(Transfers::exportArchive, "exporter-" + i);
            thread.setDaemon(true);
            thread.start();
        }
    }

    @Override
    public void handle(String kind, int id, int ms) throws InterruptedException {
        if (kind.equals("refund") && PLANTED)
            refund();
        else if (kind.equals("transfer") || kind.equals("refund"))
            transfer();
        else if (kind.equals("balance"))
            balance();
        Thread.sleep(ms);
    }

    private void transfer() throws InterruptedException {
        synchronized (account) {
            meetTheOther();
            ledger.lock();
            ledger.unlock();
        }
    }

    private void refund() throws InterruptedException {
        ledger.lock();
        try {
            meetTheOther();
            balance();
        } finally {
            ledger.unlock();
        }
    }

    private void balance() {
        synchronized (account) {
            account.hashCode();
        }
    }

    private void meetTheOther() throws InterruptedException {
        bothBegun.countDown();
        bothBegun.await(PLANTED ? 60 : 0, TimeUnit.SECONDS);
    }

    private static synchronized void exportArchive() {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
