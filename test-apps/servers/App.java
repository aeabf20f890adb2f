package servers;

/**
 * An application with a cause of slowness that can be planted in it. Any server here runs one when
 * it is given -Dapp=CLASS. See tests/servers/plants.
 */
public interface App {
    /** False in the healthy variant. */
    boolean PLANTED = Boolean.getBoolean("planted");

    /** Serves GET /kind/id?ms=ms. The reply is sent when this returns. */
    void handle(String kind, int id, int ms) throws Exception;

    /** Whether Netty is to call handle on its event loop, and not on a worker. */
    default boolean runsOnEventLoop(String kind) {
        return false;
    }
}
