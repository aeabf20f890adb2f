"""-e served against small servers whose every request is known."""

import contextlib
import http.client
import socket
import ssl
import struct
import sys
import time

import pytest

import harness
from sampling import recording

HOUR = 3_600_000


@pytest.fixture
def app(any_jdk, start_app):
    harness.require_root()
    return start_app(any_jdk, "Listening")


@pytest.fixture
def connect():
    with contextlib.ExitStack() as cleanup:
        yield lambda port: cleanup.enter_context(socket.create_connection(("127.0.0.1", port)))


def listen(app, kind, address="127.0.0.1"):
    return int(app.ask(f"{kind} {address}"))


def ask(connection, path):
    connection.sendall(f"GET {path} HTTP/1.1\r\nCookie: secret-cookie\r\n\r\n".encode())


def await_reply(connection):
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        reply.read()


def get(connection, path):
    """The milliseconds that it took."""
    began = time.monotonic()
    ask(connection, path)
    await_reply(connection)
    return (time.monotonic() - began) * 1000


def frame(delay):
    return struct.pack(">ii20x", 24, delay)


def endpoints(report):
    return {endpoint["name"]: endpoint for endpoint in report["served"]["endpoints"]}


def counts(report):
    return {name: endpoint["count"] for name, endpoint in endpoints(report).items()
            if endpoint["count"]}


def omitted(report):
    return "\n".join(w for w in report["recording"]["warnings"] if "-e served" in w)


def assert_between(endpoint, least, took):
    """No request can be quicker than its sleep, or slower than its client saw."""
    assert least * 0.99 <= endpoint["p50_ms"] <= endpoint["p99_ms"] <= max(took) * 1.01 + 1


def test_requests_are_counted_and_timed_however_they_are_answered(app, everytick, connect):
    port = listen(app, "http")
    old = connect(port)
    get(old, "/plain/0")
    with recording(everytick, app, "-e", "served") as result:
        took = {way: [get(old, f"/{way}/30?secret-query") for _ in range(5)]
                for way in ("plain", "writev", "sendfile")}
        for _ in range(300):
            with connect(port) as once:
                get(once, "/once/0")
        with socket.create_connection(("::1", listen(app, "http", "::1"))) as six:
            get(six, "/six/0")
        with connect(listen(app, "framed")) as framed:
            name = f"port {framed.getpeername()[1]}"
            for _ in range(20):
                framed.sendall(frame(2))
                framed.recv(40, socket.MSG_WAITALL)
    report = result.json()
    assert counts(report) == {**{f"GET /{way}/{{id}}": 5 for way in took}, name: 20,
                              "GET /once/{id}": 300, "GET /six/{id}": 1}
    for way, times in took.items():
        assert_between(endpoints(report)[f"GET /{way}/{{id}}"], 30, times)
    assert report["served"]["source"] == "socket" and report["served"]["open"]["count"] == 0
    assert {"cpu", "offcpu"} <= set(report["events"])
    assert not omitted(report)


def test_no_query_or_header_is_stored_and_no_path_if_asked(app, everytick, connect, workdir):
    port = listen(app, "http")
    for options in ([], ["--no-paths"]):
        everytick("start", "-e", "all", *options, "-f", "out.jfr", app.pid)
        get(connect(port), "/private/0?secret-query")
        everytick("stop", app.pid)
        stored = (workdir / "out.jfr").read_bytes()
        assert b"secret" not in stored and (b"/private" in stored) == (not options)
    assert counts(everytick.json("convert", "out.jfr")) == {f"port {port}": 1}


def test_a_request_waits_from_before_accept_and_is_open_until_answered(app, everytick, connect):
    port = listen(app, "http")
    with recording(everytick, app, "-e", "served") as result:
        stuck = connect(port)
        get(stuck, "/plain/0")
        ask(stuck, f"/stuck/{HOUR}")
        app.ask("hold")
        waiting = [connect(port) for _ in range(3)]
        for connection in waiting:
            ask(connection, "/late/0")
        time.sleep(0.3)
        dump = everytick.json("dump", app.pid)["served"]
        app.ask("release")
        for connection in waiting:
            await_reply(connection)
    assert dump["open"]["count"] == 4 and dump["open"]["longest_ms"] >= 300
    report = result.json()
    assert counts(report) == {"GET /plain/{id}": 1, "GET /late/{id}": 3}
    assert endpoints(report)["GET /late/{id}"]["p50_ms"] >= 297
    assert report["served"]["open"]["count"] == 1


def test_other_traffic_is_named_and_gives_no_slow_or_open_request(app, everytick, connect):
    port, framed_port = listen(app, "http"), listen(app, "framed")
    old_websocket = connect(port)
    ask(old_websocket, "/upgrade/0")
    old_websocket.recv(1000)
    with recording(everytick, app, "-e", "served") as result:
        get(connect(port), "/idle/0")
        websocket, events, impatient, pipelined, http2 = (connect(port) for _ in range(5))
        ask(websocket, "/upgrade/0")
        websocket.recv(1000)
        for connection in (websocket, old_websocket):
            connection.sendall(b"\x81\x82maskhi")
        ask(events, "/events/50")
        ask(impatient, f"/plain/{HOUR}")
        ask(pipelined, "/plain/200")
        http2.sendall(b"PRI * HTTP/2.0\r\n")
        one_way = connect(framed_port)
        for _ in range(30):
            one_way.sendall(frame(-1))
            time.sleep(0.01)
        impatient.close()
        pipelined.sendall(b"GET /plain/0 HTTP/1.1\r\n\r\n" * 2)
        received = b""
        while received.count(b"hello") < 3:
            received += pipelined.recv(1000)
        time.sleep(0.2)
    report = result.json()
    assert report["served"]["open"]["count"] == 0
    assert set(counts(report)) <= {"GET /idle/{id}", "GET /plain/{id}"}
    for kind in ("WebSockets", "server-sent", "gave up", "pipelined", "HTTP/2 conn", "one-way"):
        assert kind in omitted(report)


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_a_tls_handshake_is_no_request(any_jdk, start_app, everytick, connect, workdir, version):
    harness.require_root()
    harness.run([any_jdk.tool("keytool"), "-genkeypair", "-keyalg", "EC", "-dname", "CN=test",
                 "-keystore", "keys", "-storepass", "password", "-keypass", "password"],
                cwd=workdir)
    app = start_app(any_jdk, "Listening", jvm_args=["-Djavax.net.ssl.keyStore=keys",
                                                    "-Djavax.net.ssl.keyStorePassword=password"])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion[version]
    port = listen(app, "tls")
    old = context.wrap_socket(connect(port))
    get(old, "/plain/0")
    took = []
    with recording(everytick, app, "-e", "served") as result, old:
        for number in range(12):
            with context.wrap_socket(connect(port)) as connection:
                time.sleep(number % 2 * 0.06)
                took += [get(connection, "/plain/10") for _ in range(1 + number % 3)]
                if number % 4 == 0:
                    with contextlib.suppress(OSError):
                        connection.unwrap()
        took += [get(old, "/plain/10") for _ in range(5)]
        idle, stuck = (context.wrap_socket(connect(port)) for _ in range(2))
        ask(stuck, f"/plain/{HOUR}")
        time.sleep(0.2)
    idle.close()
    stuck.close()
    report = result.json()
    assert counts(report) == {f"port {port}": len(took)}
    assert_between(endpoints(report)[f"port {port}"], 10, took)
    assert report["served"]["open"]["count"] == 1


def test_a_jvm_in_other_namespaces_is_told_from_a_server_on_the_same_port(any_jdk, start_app,
                                                                          everytick, connect):
    harness.require_root()
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    app = start_app(any_jdk, "Listening", wrapper=isolated)
    port = listen(app, "http")
    client = (f"import http.client as h; c = h.HTTPConnection('127.0.0.1', {port}); "
              "c.request('GET', '/in/0'); c.getresponse().read()")
    with socket.create_server(("127.0.0.1", port)):
        with recording(everytick, app, "-e", "served") as result:
            ask(connect(port), "/out/0")
            harness.run(["nsenter", "--net", "--target", app.pid, sys.executable, "-c", client])
    report = result.json()
    assert counts(report) == {"GET /in/{id}": 1} and report["served"]["open"]["count"] == 0


def test_without_bpf_the_error_points_to_span_auto(any_jdk, start_app, everytick):
    app = start_app(any_jdk, "Listening", user=harness.NOBODY)
    refusal = everytick("-e", "served", "-d", 1, app.pid, user=harness.NOBODY, status=1).stderr
    assert "CAP_BPF" in refusal and "--span auto" in refusal


def test_a_loop_from_launch_counts_each_request_once(any_jdk, stage, start_app, everytick, connect,
                                                     workdir):
    harness.require_root()
    app = start_app(any_jdk, "Listening",
                    jvm_args=[stage.agentpath("start,event=served,loop=1s,file=%t.jfr")])
    port = listen(app, "http")
    ask(connect(port), f"/stuck/{HOUR}")
    connection = connect(port)
    for _ in range(10):
        get(connection, "/plain/150")
    assert app.finish() == 0
    files = sorted(workdir.glob("*.jfr"))
    report = everytick.json("convert", *files)
    assert len(files) > 1 and counts(report) == {"GET /plain/{id}": 10}
    assert report["served"]["open"]["count"] == 1
