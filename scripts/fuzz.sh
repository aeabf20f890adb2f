#!/bin/bash
# fuzz.sh SECONDS FUZZER...: runs each libFuzzer program for that long.
# NAME_fuzz starts from tests/fuzz/corpus/NAME/ and uses tests/fuzz/NAME.dict, where they exist.
# What it learns, and any input that fails, stays beside the program.
set -uo pipefail

seconds=$1 passed=0 failed=0
shift
for fuzzer in "$@"; do
    name=$(basename "$fuzzer" _fuzz)
    mkdir -p "$fuzzer.corpus"
    arguments=(-max_total_time="$seconds" -timeout=20 -rss_limit_mb=2048 -seed="${SEED:-0}"
        -artifact_prefix="$fuzzer." -print_final_stats=1 "$fuzzer.corpus")
    [[ -d tests/fuzz/corpus/$name ]] && arguments+=("tests/fuzz/corpus/$name")
    [[ -f tests/fuzz/$name.dict ]] && arguments+=("-dict=tests/fuzz/$name.dict")
    if "$fuzzer" "${arguments[@]}" &>"$fuzzer.log"; then
        printf '  %-7s %s (%s inputs)\n' PASS "$name" \
            "$(awk '/^stat::number_of_executed_units/ { print $2 }' "$fuzzer.log")"
        passed=$((passed + 1))
    else
        grep -av '^#[0-9]*\s' "$fuzzer.log" | tail -n 80
        failed=$((failed + 1))
    fi
done
echo "fuzz: $passed passed, $failed failed"
((failed == 0))
