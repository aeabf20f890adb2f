"""The class-file rewriter, put to every method of real programs by libwrapall.so."""

import re

import pytest

import harness

VERIFY = "-Xverify:all"
QUICK = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


@pytest.fixture
def java(stage, workdir):
    def run(jdk, main, *args, wrap="", jvm_args=(), classpath=()):
        agent = [] if wrap is None else [f"-agentpath:{stage.apps}/libwrapall.so={wrap}"]
        command = stage.java_command(jdk, main, *args, jvm_args=[VERIFY, *agent, *jvm_args],
                                     classpath=classpath)
        return harness.run(command, cwd=workdir)

    return run


def numbers(text, label):
    line = re.search(rf"^{label} (.*)", text, re.M).group(1)
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}


def results(run):
    return re.findall(r"RESULT .*", run.stdout)


def refusals(run):
    return dict(re.findall(r"^REFUSED (\S+) (.*)", run.stderr, re.M))


def assert_balanced(run, at_least):
    totals = numbers(run.stderr, "TOTALS")
    assert totals["enters"] == totals["exits"] >= at_least
    assert totals["wrong_tokens"] == 0


def compile_source(jdk, workdir, name, source, *flags):
    (workdir / f"{name}.java").write_text(source)
    harness.run([jdk.tool("javac"), *(f"-J{flag}" for flag in QUICK), *flags, f"{name}.java"],
                cwd=workdir)


@pytest.mark.jdks(8, 25)
def test_every_method_of_the_compiler_and_xml_verifies(jdk, java):
    tools = [jdk.home / "lib/tools.jar"] if jdk.version == 8 else []
    run = java(jdk, "LinkAll", *(tools or ["java.xml", "jdk.compiler"]), jvm_args=QUICK,
               classpath=tools)
    assert "FAILED" not in run.stdout
    assert not [name for name in refusals(run) if not name.startswith("sun/nio/")]  # intrinsics
    methods = numbers(run.stdout, "LINKED")["methods"]
    assert methods > 25000
    assert numbers(run.stderr, "TOTALS")["wrapped"] >= methods


@pytest.mark.jdks(25)
def test_the_verifier_is_looking(jdk, java):
    assert "VerifyError" in java(jdk, "LinkAll", "java.xml", wrap="spoil", jvm_args=QUICK).stdout


@pytest.mark.jdks(17)
def test_a_wrapped_compiler_writes_the_same_class(jdk, java, workdir):
    javac, source = "com.sun.tools.javac.Main", harness.REPO / "test-apps/Spin.java"
    run = java(jdk, javac, "-d", "wrapped", source, jvm_args=QUICK)
    java(jdk, javac, "-d", "plain", source, wrap=None, jvm_args=QUICK)
    assert (workdir / "wrapped/Spin.class").read_bytes() == (
        workdir / "plain/Spin.class").read_bytes()
    totals = numbers(run.stderr, "TOTALS")
    assert totals["exits"] > 100000 and totals["wrong_tokens"] == 0
    assert totals["enters"] - totals["exits"] == 1  # main, which is in System.exit


@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_results_are_unchanged_and_everything_compiles(jdk, java, compiler):
    run = java(jdk, "Bytecodes", jvm_args=[
        "-Xcomp", compiler, "-XX:+PrintCompilation", "-XX:+DisplayVMOutputToStderr",
        "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Bytecodes::*"])
    assert results(run) == results(java(jdk, "Bytecodes", wrap=None)) != []
    assert_balanced(run, at_least=80)
    assert not re.search("SKIPPED|not compilable", run.stderr)
    assert {"lockedMethod", "lockedBlocks"} <= set(re.findall(r"Bytecodes::(\w+)", run.stderr))


def read_methods(listing):
    """Maps each method of `javap -v` to its instructions and the lines of its tables."""
    methods = {}
    for text in listing[listing.index("\n{"):listing.index("\n}")].split("\n\n"):
        code = re.findall(r"^ +(\d+): ([a-z]\w*) *(.*)", text, re.M)
        tables = re.split(r"^ +(?=Exception table:|LineNumberTable:)", text, 1, re.M)[1:]
        if code and not re.search(r"^  (public )?Bytecodes\(", text, re.M):
            kept = re.sub(r"^      StackMapTable:.*\n(        .*\n?)*", "", tables[0], flags=re.M)
            methods[text.strip("{\n").split("\n")[0]] = code, kept
    return methods


def original_offsets(code):
    """Maps offsets in wrapped code back, by taking out the prologue and each call of exit."""
    offsets, shift = {0: 0}, 8
    for index, (pc, _, _) in enumerate(code[3:], 3):
        offsets.setdefault(int(pc), int(pc) - shift)
        if "EverytickSpan.exit" in code[index][2]:
            shift += 8
    return offsets


def normalized(tables, offset):
    def ranged(match):
        start = int(match[1])
        return f"range {offset(start)} {offset(start + int(match[2]))}"

    tables = re.sub(r"^ +(\d+) +(\d+) +(\d+)(?= +(Class|any))",
                    lambda m: " ".join(str(offset(int(pc))) for pc in m.groups()[:3]), tables,
                    flags=re.M)
    tables = re.sub(r"^ {6,}(\d+) +(\d+)(?= +\d+ )", ranged, tables, flags=re.M)
    tables = re.sub(r"start_pc=(\d+), length=(\d+)", ranged, tables)
    tables = re.sub(r"(line \d+: |offset=)(\d+)", lambda m: f"{m[1]}{offset(int(m[2]))}", tables)
    return [line.strip() for line in tables.splitlines() if "from    to" not in line]


@pytest.mark.jdks(25)
def test_tables_point_at_the_same_instructions(jdk, java, stage, workdir):
    def javap(folder):
        command = [jdk.tool("javap"), "-v", "-p", folder / "Bytecodes.class"]
        return read_methods(harness.run(command).stdout)

    java(jdk, "Bytecodes", wrap="dump")
    before, after = javap(stage.apps), javap(workdir)
    everything = "".join(tables for _, tables in before.values())
    for part in ("LocalVariableTypeTable", "RESOURCE_VARIABLE", "EXCEPTION_PARAMETER", "CAST",
                 "INSTANCEOF", "NEW", "RuntimeInvisibleTypeAnnotations"):
        assert part in everything
    for name, (code, tables) in after.items():
        offsets = original_offsets(code)
        expected = normalized(before[name][1], lambda pc: pc)
        actual = normalized(tables, offsets.__getitem__)
        end = offsets[int(code[-4][0])]
        actual.remove(f"0 {end} {end}   any")
        assert set(actual) - {"Exception table:"} == set(expected) - {"Exception table:"}, name


OLD_SOURCE = """
public class Old {
    static int count;

    static int subroutines(int n) {
        try {
            synchronized (Old.class) {
                if (n == 0) return 7;
            }
            return 6 / (n - 1);
        } catch (ArithmeticException e) {
            return -1;
        } finally {
            if (++count == 4) throw new IllegalStateException();
        }
    }

    public static void main(String[] args) {
        try {
            for (int n = 0;; n++) System.out.println("RESULT " + subroutines(n));
        } catch (IllegalStateException e) {
            System.out.println("RESULT " + count);
        }
    }
}
"""


@pytest.mark.jdks(8)
@pytest.mark.parametrize("source, target", [("1.3", "1.1"), ("1.6", "1.6")])
def test_old_class_files(jdk, java, workdir, source, target):
    compile_source(jdk, workdir, "Old", OLD_SOURCE, "-source", source, "-target", target,
                   "-XDjsrlimit=0")
    if target == "1.1":
        assert "jsr" in harness.run([jdk.tool("javap"), "-c", workdir / "Old.class"]).stdout
    for runtime in (jdk, harness.require_jdk(25)):
        run = java(runtime, "Old", classpath=[workdir])
        assert results(run) == ["RESULT 7", "RESULT -1", "RESULT 6", "RESULT 4"]
        assert_balanced(run, at_least=5)


def large_source():
    def returns(count):  # 10 bytes each, and 18 when wrapped
        return "".join(f"if (n == {1000 + i}) return 7;" for i in range(count))

    locals_ = "".join(f"long v{i} = n + {i};" for i in range(200))
    filler = "n += n * 1000;" * 5000
    return f"""public class Large {{
        static long manyLocals(int n) {{ {locals_} if (n > 0) return v199; return v0; }}
        static int nearJitLimit(int n) {{ {returns(790)} return 1; }}
        static int pastJitLimit(int n) {{ {returns(900)} return 2; }}
        static int farJump(int n) {{ if (n > 0) {{ {returns(3000)} }} return 3; }}
        static int wideJump(int n) {{ if (n > 0) {{ {filler} return 4; }} return 0; }}
        static int nearFormatLimit(int n) {{ {returns(6000)} return 5; }}
        public static void main(String[] args) {{
            System.out.println("RESULT " + manyLocals(1) + nearJitLimit(1) + pastJitLimit(1)
                + farJump(1) + wideJump(1) + nearFormatLimit(1));
        }}
    }}"""


@pytest.mark.jdks(17)
def test_methods_at_the_limits_are_wrapped_or_named(jdk, java, workdir):
    compile_source(jdk, workdir, "Large", large_source())
    run = java(jdk, "Large", classpath=[workdir])
    assert results(run) == ["RESULT 20012345"]
    assert {name: re.search("JIT|class file", reason)[0]
            for name, reason in refusals(run).items()} == {
        "Large.nearJitLimit": "JIT", "Large.farJump": "class file",
        "Large.nearFormatLimit": "class file"}
    assert_balanced(run, at_least=4)
