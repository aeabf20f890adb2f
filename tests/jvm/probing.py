"""Records a test app from just before some orders until just after them."""

import contextlib
import json
import zipfile

import harness

ALLOW_AGENTS = ["-XX:+EnableDynamicAgentLoading", "-XX:+IgnoreUnrecognizedVMOptions"]
CHECK_JNI = ["-Xcheck:jni", *ALLOW_AGENTS]


def order(app, name):
    app.send(name)
    return app.expect("DONE")


def assert_undisturbed(app):
    """The JVM ends well, and said nothing on our account, as -Xcheck:jni would."""
    assert app.finish() == 0
    unexpected = [line for line in app.lines if not line.startswith(("READY", "DONE", "COPY"))]
    assert not unexpected, "\n".join(unexpected)
    assert app.stderr == "", app.stderr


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


def describe_copies(app):
    """For each copy of the Subject classes that `Reflected` has loaded, a list of facts."""
    first = len(app.lines)
    order(app, "describe")
    return [line.split("\t") for line in app.lines[first:] if line.startswith("COPY ")]


def patcher_jar(folder):
    """Makes `Patcher` a Java agent."""
    with zipfile.ZipFile(folder / "patcher.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Patcher\nAgent-Class: Patcher\n"
                     "Can-Redefine-Classes: true\nCan-Retransform-Classes: true\n")
    return folder / "patcher.jar"
