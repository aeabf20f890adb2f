"""Records a test app from just before some orders until just after them."""

import contextlib
import json

import harness

ALLOW_AGENTS = ["-XX:+EnableDynamicAgentLoading", "-XX:+IgnoreUnrecognizedVMOptions"]
CHECK_JNI = ["-Xcheck:jni", *ALLOW_AGENTS]


def order(app, name):
    app.send(name)
    return app.expect("DONE")


def assert_undisturbed(app):
    """The JVM ends well, and said nothing on our account, as -Xcheck:jni would."""
    assert app.finish() == 0
    assert [line for line in app.lines if not line.startswith(("READY", "DONE"))] == []
    assert app.stderr == ""


class Recording:
    def __init__(self, path):
        self.path = path

    @property
    def json(self):
        return json.loads(self.path.read_text())

    @property
    def collapsed(self):
        return harness.Collapsed.read(self.path)

    @property
    def counts(self):
        return {name: span["count"] for name, span in self.json.get("spans", {}).items()}

    @property
    def warnings(self):
        return "\n".join(self.json["recording"]["warnings"])


@contextlib.contextmanager
def recording(everytick, app, path, *options, user=None):
    everytick("start", *options, "-f", path, app.pid, user=user)
    try:
        yield Recording(path)
    finally:
        everytick("stop", app.pid, user=user)


def spans(*patterns):
    return [word for pattern in patterns for word in ("--span", pattern)]
