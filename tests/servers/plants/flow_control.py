"""ActiveMQ holds one endpoint's producer back, beside twenty connections with no traffic."""

import contextlib

import activemq
from planting import Plant, Surroundings, steady


@contextlib.contextmanager
def with_broker(workdir, planted, user):
    with activemq.broker(workdir) as (_, address):
        # With a window, the producer waits for the broker's leave, and not on a full socket.
        yield Surroundings({"address": address,
                            "broker": f"tcp://{address}?jms.producerWindowSize=10000"})


CULPRIT = (r"GET /ship/\{id\}", "flow control", r"Shipping\.publish:53")

PLANTS = {
    "flow-control": Plant("Shipping", steady(ship=60, orders=40), surroundings=with_broker,
                          names=(*CULPRIT, "<address>"), names_without_root=CULPRIT,
                          decoy=r"Shipping\.listen|for a message"),
}
