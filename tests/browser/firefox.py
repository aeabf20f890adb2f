"""Drives a headless Firefox over Marionette, its own protocol, which needs no driver program.

See https://firefox-source-docs.mozilla.org/remote/marionette/Protocol.html. Playwright drives only
its own builds of Firefox.
"""

import contextlib
import json
import socket
import time

import harness

# Any free port. Firefox looks up no name and uses no proxy, so it cannot reach its own services.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("NewSession")

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox closed the connection"
            length += byte
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])

    def find(self, selector):
        """Waits for an element, and returns its reference."""
        return self.call("FindElement", using="css selector", value=selector)

    def text(self, selector):
        return self.call("ExecuteScript", script="return arguments[0].textContent",
                         args=[self.find(selector)])

    def type(self, keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def point_at(self, selector, x, y):
        """`x` and `y` are from the element's top left corner."""
        box = self.call("ExecuteScript", args=[self.find(selector)], script=(
            "arguments[0].scrollIntoView(); return arguments[0].getBoundingClientRect().toJSON()"))
        move = {"type": "pointerMove", "x": int(box["x"] + x), "y": int(box["y"] + y)}
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [move]}])


@contextlib.contextmanager
def open_in_firefox(page, profile):
    """`profile` is a folder that does not exist yet."""
    profile.mkdir()
    (profile / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    command = [harness.require_tool("firefox"), "--headless", "--marionette", "--no-remote",
               "--width=1400", "--height=1000", "--profile", profile, "about:blank"]
    with contextlib.closing(harness.Process(command, env={"HOME": profile})) as process:
        port = profile / "MarionetteActivePort"
        deadline = time.monotonic() + harness.TIMEOUT
        while not (port.exists() and port.read_text()):
            assert process.alive and time.monotonic() < deadline, process.stderr
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), harness.TIMEOUT) as tcp:
            firefox = Firefox(tcp.makefile("rwb"))
            firefox.call("SetTimeouts", implicit=int(harness.TIMEOUT * 1000 / 2))
            firefox.call("Navigate", url=page.as_uri())
            yield firefox
        process.popen.terminate()
        process.wait()
