package plants;

import servers.App;

/** Planted: one login in ten backs off for a long time. Decoy: a thread that sleeps far more. */
public final class Tokens implements App {
    public Tokens() {
        new Thread(Tokens::expireSessions, "expiry").start();
    }

    @Override
    public void handle(String kind, int id, int ms) throws InterruptedException {
        if (PLANTED && kind.equals("login") && id % 10 == 0)
            backOff();
        Thread.sleep(ms);
    }

    private static void backOff() throws InterruptedException {
        Thread.sleep(400);
    }

    private static void expireSessions() {
        try {
            for (;;)
                Thread.sleep(700);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
