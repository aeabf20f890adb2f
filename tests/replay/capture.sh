#!/bin/bash
# Makes the fixtures of the replay test from the installed JDKs:
# capture.sh LIBRARY CLASSES FOLDER [VERSION...]
set -euo pipefail

library=$(realpath "$1")
commands=(quiet 'exclude,Stepped::main' 'exclude,Stepped::interpreted*')
flags=(-Xbatch -XX:+UseSerialGC -Xmn64m -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints)
for method in compiled viaInterface callsNative calledBack callsStubsAndThrows 'interpreted*'; do
    commands+=("dontinline,Stepped*::$method")
done
flags+=("${commands[@]/#/-XX:CompileCommand=}")

"$(dirname "$0")/../../scripts/jdks.sh" list "${@:4}" | while read -r version home; do
    for compiler in c1=-XX:TieredStopAtLevel=1 c2=-XX:-TieredCompilation; do
        "$home/bin/java" "${flags[@]}" "${compiler#*=}" -cp "$2" Stepped "$library" "$version" \
            "$3/jdk$version-${compiler%%=*}.gz" </dev/null
    done
done
