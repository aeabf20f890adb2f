"""An open-loop load generator: each request is sent when it is due, whatever came of the others.

A request lasts from its first byte sent to its last byte received. The kernel stamps both, so the
figures hold even when this process waits for a CPU.
"""

import contextlib
import dataclasses
import itertools
import math
import random
import selectors
import socket
import ssl
import struct
import time

from harness import TIMEOUT

# See Linux's Documentation/networking/timestamping.rst. The flags are SOF_TIMESTAMPING_TX_SOFTWARE,
# RX_SOFTWARE, SOFTWARE and OPT_TSONLY.
SO_TIMESTAMPING = 37
TIMESTAMP_FLAGS = 1 << 1 | 1 << 3 | 1 << 4 | 1 << 11


@dataclasses.dataclass
class Request:
    """Times are in nanoseconds of CLOCK_REALTIME."""
    target: str
    sent: int = None
    seen: int = None  # by the application, as its reply says
    answered: int = None

    @property
    def ms(self):
        return (self.answered - self.sent) / 1e6


def arrivals(seed, count, rate):
    """The seconds at which the requests of a Poisson process are due."""
    generator = random.Random(seed)
    return sorted(generator.uniform(0, count / rate) for _ in range(count))


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def _timestamp(ancillary):
    for level, kind, data in ancillary:
        if (level, kind) == (socket.SOL_SOCKET, SO_TIMESTAMPING):
            seconds, nanoseconds = struct.unpack_from("qq", data)
            return seconds * 10**9 + nanoseconds
    return None


class Connection:
    def __init__(self, address, protocol, tls):
        self.socket = socket.create_connection(address, TIMEOUT)
        self.socket.setblocking(False)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING, TIMESTAMP_FLAGS)
        self.protocol = protocol
        self.requests = {}  # by number: those not yet answered, sent or not
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = tls and tls.wrap_bio(self._incoming, self._outgoing)
        self._shaking_hands = bool(tls)

    def _sent_at(self):
        """Empties the socket's queue of send times, and returns the last."""
        stamp = None
        with contextlib.suppress(BlockingIOError):
            while True:
                stamp = _timestamp(self.socket.recvmsg(0, 512, socket.MSG_ERRQUEUE)[1])
        return stamp

    def _send(self, data):
        if self._tls:
            if data:
                self._tls.write(data)
            data = self._outgoing.read()
        if not data:
            return None
        before = time.time_ns()
        self.socket.sendall(data)
        # There is no stamp yet if TCP holds the bytes back.
        return max(before, self._sent_at() or 0)

    def send_what_is_due(self):
        if self._shaking_hands:
            with contextlib.suppress(ssl.SSLWantReadError):
                self._tls.do_handshake()
                self._shaking_hands = False
            self._send(b"")
        if self._shaking_hands:
            return
        self._send(self.protocol.output)
        self.protocol.output = b""
        for number, request in list(self.requests.items())[:self.protocol.concurrency]:
            if request.sent is None:
                request.sent = self._send(self.protocol.request(number, request.target))

    def _decrypt(self, data):
        self._incoming.write(data)
        plain = b""
        with contextlib.suppress(ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            while not self._shaking_hands and (part := self._tls.read(65536)):
                plain += part
        return plain

    def receive(self):
        """Returns whether the connection can still be used."""
        self._sent_at()
        try:
            data, ancillary, _, _ = self.socket.recvmsg(65536, 512)
        except BlockingIOError:
            return True
        if not data:
            assert not self.requests, f"the server hung up on {self.requests}"
            return False
        for number, body in self.protocol.receive(self._decrypt(data) if self._tls else data):
            request = self.requests.pop(number)
            # The kernel starts to stamp packets a moment after the first socket asks it to.
            request.answered = _timestamp(ancillary) or time.time_ns()
            boot_time = time.time_ns() - time.monotonic_ns()
            request.seen = boot_time + int(body) if body else request.sent
        self.send_what_is_due()
        return not self.protocol.closed


class Client:
    """Keeps its connections from one run to the next, and opens another whenever all are busy."""

    def __init__(self, address, protocol, tls=False):
        self._address, self._protocol, self._tls = address, protocol, None
        if tls:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self._tls.check_hostname = False
            self._tls.verify_mode = ssl.CERT_NONE
        self._selector = selectors.DefaultSelector()
        self._connections = []
        self._numbers = itertools.count()
        self.connections_to_open = 0  # even if others are free

    def send(self, target):
        """Returns the requests that this takes: two, if a new connection must first log in."""
        requests = [Request(target)]
        connection = next((connection for connection in self._connections
                           if len(connection.requests) < self._protocol.concurrency), None)
        if not connection or self.connections_to_open > 0:
            self.connections_to_open -= 1
            connection = Connection(self._address, self._protocol(), self._tls)
            self._connections.append(connection)
            self._selector.register(connection.socket, selectors.EVENT_READ, connection)
            if self._protocol.login:
                requests.insert(0, Request(self._protocol.login))
        connection.requests.update((next(self._numbers), request) for request in requests)
        connection.send_what_is_due()
        return requests

    def _receive(self, timeout):
        for key, _ in self._selector.select(timeout):
            if not key.data.receive():
                self._selector.unregister(key.fileobj)
                self._connections.remove(key.data)
                key.fileobj.close()

    def run(self, schedule):
        """Sends each (second, target), and returns the requests once all are answered."""
        start, requests = time.monotonic(), []
        for due, target in sorted(schedule):
            while (left := start + due - time.monotonic()) > 0:
                self._receive(left)
            requests += self.send(target)
            self._receive(0)
        deadline = time.monotonic() + TIMEOUT
        while waiting := sum(request.answered is None for request in requests):
            assert time.monotonic() < deadline, f"{waiting} requests were not answered"
            self._receive(1)
        return requests

    def close(self):
        self._selector.close()
        for connection in self._connections:
            connection.socket.close()
