"""Traffic that is not request and reply, and must not be taken for slow or open requests.

Each function is a generator. It connects and yields, and then talks a little at each further step,
of which there are STEPS. The silences between steps are what a profiler could mistake for latency.
Its last message gets no answer, and its connections stay open until it is closed.
"""

import contextlib
import socket

from harness import TIMEOUT

STEPS = 4
UPGRADE = (b"GET /chat HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
           b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n\r\n")


def _ask(connection, message, reply):
    connection.sendall(message)
    received = b""
    while reply not in received:
        data = connection.recv(4096)
        assert data, f"the server hung up after {received}"
        received += data
    return received


def _connect(stack, address, greeting=None, reply=None):
    connection = stack.enter_context(socket.create_connection(address, TIMEOUT))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if greeting:
        _ask(connection, greeting, reply)
    return connection


def _text_frame(text):
    """RFC 6455, with a mask of zeros."""
    return bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text


def websockets(address):
    """One is upgraded before the recording, and one during it."""
    with contextlib.ExitStack() as stack:
        chats = [_connect(stack, address, UPGRADE, b"HTTP/1.1 101")]
        yield
        chats.append(_connect(stack, address, UPGRADE, b"HTTP/1.1 101"))
        for step in range(STEPS):
            for chat in chats:
                if step == STEPS - 2:
                    _ask(chat, _text_frame(b"there?"), b"yes")
                else:
                    chat.sendall(_text_frame(b"typing"))
            yield


def one_way_messages(address):
    """Publishers from before the recording and from during it, of which one pings, and a reader."""
    with contextlib.ExitStack() as stack:
        _connect(stack, address, b"SUB\n", b"OK")
        publishers = [_connect(stack, address, b"HELLO\n", b"OK")]
        yield
        publishers += [_connect(stack, address, b"HELLO\n", b"OK"), _connect(stack, address)]
        for step in range(STEPS):
            if step == STEPS - 2:
                _ask(publishers[1], b"PING\n", b"OK")
            for publisher in publishers:
                publisher.sendall(b"price 17\n")
            yield


def idle_connections(address):
    """Before the recording and during it: one that never speaks, and one that asks once."""
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            _connect(stack, address)
            _connect(stack, address, b"GET /orders/1?ms=0 HTTP/1.1\r\nHost: localhost\r\n\r\n",
                     b"HTTP/1.1 200")
            yield
        for _ in range(STEPS - 1):
            yield
