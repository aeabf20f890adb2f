"""The report page in Chromium and Firefox.

This makes the recordings; the *.test.js files drive the page in one shared Chromium.
"""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

import harness
from firefox import open_in_firefox

HERE = Path(__file__).parent
MARKUP = "</script><img src=x onerror=alert(1)><!-- &amp; \"'"


@pytest.fixture(scope="module")
def node():
    if not (harness.REPO / "node_modules/playwright-core").is_dir():
        pytest.skip("playwright-core is not installed: run `npm ci`")
    return harness.require_tool("node")


@pytest.fixture(scope="module")
def chromium(node):
    """The address of the one browser that the tests share."""
    with contextlib.closing(harness.Process([node, HERE / "server.js"])) as server:
        yield server.expect("READY")
        server.finish()


@pytest.fixture
def in_browser(stage, workdir, node, chromium):
    """Runs one file of browser tests in the test's folder."""
    def run(name):
        env = {"EVERYTICK": stage.everytick, "MARKUP": MARKUP, "SHARED_BROWSER": chromium}
        result = harness.run([node, "--test-reporter=spec", HERE / f"{name}.test.js"], cwd=workdir,
                             env=env, status=None, timeout=3 * harness.TIMEOUT)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


@pytest.fixture
def scenes(stage, workdir):
    """Leaves the recordings of scenes.c in the test's folder."""
    harness.run([stage.apps / "page-scenes"], cwd=workdir)


def record_shop(stage, jdk, folder, *jvm_args):
    """Leaves shop.jfr, and the load generator's requests.csv."""
    agent = stage.agentpath("start,event=all,span=shop.Shop.placeOrder,file=shop.jfr")
    command = stage.java_command(jdk, "shop.ShopServer", "gc", "lock", "io",
                                 jvm_args=[agent, *jvm_args])
    with contextlib.closing(harness.Process(command, cwd=folder)) as shop:
        shop.expect("READY")
        shop.send("load 1500 60")
        shop.expect("DONE")
        assert shop.finish() == 0, shop.stderr
    assert os.path.exists(folder / "shop.jfr"), shop.stderr


def test_graph_of_collapsed_stacks(in_browser):
    in_browser("graph")


def test_timeline_and_keyboard(scenes, in_browser):
    in_browser("timeline")


def test_tabs_and_trust(scenes, in_browser):
    in_browser("tabs")


def test_findings_lead_to_waterfalls_and_peers(scenes, in_browser):
    in_browser("evidence")


def test_page_opens_in_firefox(scenes, everytick, workdir):
    everytick("convert", "waits.jfr", "-f", "waits.html")
    with open_in_firefox(workdir / "waits.html", workdir / "profile") as firefox:
        firefox.find("body[data-ready=true]")
        assert firefox.text("#stacks .tab[aria-selected=true]") == "Off-CPU"
        firefox.type("j")
        assert firefox.text(".chip").startswith("Request of 600 ms")
        firefox.point_at(".flame", 500, 66)
        assert firefox.text(".tooltip .name") == "shop/Warehouse.reserve"
        red, _, blue, _ = firefox.evaluate(
            "[...document.querySelector('.flame canvas').getContext('2d')"
            ".getImageData(500, 2, 1, 1).data]")
        assert blue > red + 60, "a wait for I/O is drawn in blue"
        firefox.type("/shop.Warehouse.reserve")
        assert firefox.text("#matched") == "100% · 600 ms"


def test_selections_agree_with_convert(stage, any_jdk, workdir, in_browser):
    record_shop(stage, any_jdk, workdir)
    in_browser("selection")


@pytest.mark.jdks(21)
def test_request_on_virtual_thread_is_followed(stage, jdk, workdir, in_browser):
    record_shop(stage, jdk, workdir, "-Dshop.virtual=true")
    in_browser("virtual")


def test_served_requests(workdir, in_browser):
    shutil.copy(HERE.parent / "formats/data/format-2-served.jfr.gz", workdir / "tomcat.jfr.gz")
    shutil.copy(HERE.parent / "fuzz/corpus/jfr/served.jfr", workdir / "markup.jfr")
    in_browser("served")


def test_markup_stays_text(stage, any_jdk, workdir, in_browser):
    agent = stage.agentpath("start,event=cpu,interval=1ms,file=markup.jfr")
    harness.run(stage.java_command(any_jdk, "MarkupThread", MARKUP, jvm_args=[agent]), cwd=workdir)
    in_browser("markup")
