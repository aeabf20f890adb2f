package shop;

/** The decoy: the widest tower of the CPU graph, and the same small cost in every order. */
final class FraudCheck {
    private static final int ROUNDS = Integer.getInteger("shop.rounds", 200_000);

    static long score(long order) {
        long hash = order;
        for (int i = 0; i < ROUNDS; i++) {
            hash = (hash ^ (hash >>> 29)) * 0x9e3779b97f4a7c15L + i;
        }
        return hash;
    }
}
