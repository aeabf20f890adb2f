#!/bin/bash
# Runs a small HTTP service under its own load on loopback, records it, and explains its slow
# requests. Needs no root. `make demo` builds everytick first.
#   BUILD          where everytick was built, and where the results go, under demo/ (default build)
#   DEMO_SECONDS   how long to record (default 10)
set -euo pipefail

cd "$(dirname "$0")/.."
sources=$PWD/test-apps/shop
build=$(realpath "${BUILD:-build}")
everytick=$build/bin/everytick
jdk=${JAVA_HOME:+$JAVA_HOME/bin/}
seconds=${DEMO_SECONDS:-10}

if [[ ! -x $everytick ]]; then
    echo "$everytick is not built; run 'make demo'" >&2
    exit 1
fi
mkdir -p "$build/demo/classes"
cd "$build/demo"
"${jdk}javac" -g -d classes "$sources"/*.java

# The service ends with its input, and so with this script, however that ends.
coproc SHOP {
    exec "${jdk}java" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp classes shop.Demo \
        -XX:+UseSerialGC -Xms512m -Xmx512m -Xmn48m -Dshop.products=1200000 \
        -cp classes shop.ShopServer gc io
}
exec {from_shop}<&"${SHOP[0]}"

# Leaves the rest of the awaited line in `answer`.
await() {
    local word
    while read -r -t $((seconds + 120)) -u "$from_shop" word answer; do
        [[ $word == "$1" ]] && return
    done
    echo "the demo's service stopped answering" >&2
    exit 1
}

load() {
    echo "$1" >&"${SHOP[1]}"
    await DONE
}

show_and_run() {
    echo "\$ everytick $*"
    "$everytick" "$@"
}

echo "A shop takes orders from four clients. A few orders are slow, for one of three reasons: a"
echo "report holds a lock, the collector pauses, or the warehouse answers late. Its CPU goes mostly"
echo "to a fraud check, which is not one of them. Warming up, then recording for $seconds s."
echo
await READY
pid=$answer
load 2
show_and_run start -q -e all --span auto -f demo.jfr "$pid"
load "$seconds"
show_and_run stop -q "$pid"
show_and_run convert -q demo.jfr --requests requests.csv -f demo.html
show_and_run explain demo.jfr
echo
echo "The page: $PWD/demo.html"
