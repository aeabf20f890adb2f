#!/bin/bash
# Finds and installs a real glibc 2.17, which the tests load the agent with.
#   old-glibc.sh find      prints the folder of its libraries, if it is there
#   old-glibc.sh install   installs it from conda-forge, if it is not
set -euo pipefail

SYSTEM_FOLDER=/opt/everytick-jdks/glibc-2.17
USER_FOLDER=${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/everytick/glibc-2.17

libraries() {
    local folder
    for folder in {"$SYSTEM_FOLDER","$USER_FOLDER"}/*/sysroot/lib64; do
        [[ -x $folder/ld-2.17.so ]] && echo "$folder" && return
    done
    return 0
}

install() {
    local folder=$USER_FOLDER
    ((EUID != 0)) || folder=$SYSTEM_FOLDER
    [[ -z $(libraries) ]] || return 0
    "$(dirname "$0")/conda-create.sh" "$folder" sysroot_linux-64=2.17 && return
    echo "The test on glibc 2.17 will be skipped: it could not be had with micromamba."
}

case ${1:-} in
find) libraries ;;
install) install ;;
*)
    echo "usage: $0 find|install" >&2
    exit 2
    ;;
esac
