#!/bin/bash
# Checks for and installs the Debian or Ubuntu packages of packages.txt.
#   packages.sh check GROUP...     fails, naming them, if any are missing
#   packages.sh install GROUP...   installs those that are missing
#   packages.sh available PACKAGE  succeeds if apt can install it
#   packages.sh add PACKAGE...     installs them
set -euo pipefail

LIST=$(dirname "$0")/packages.txt
updated=

# $1 is a package or its alternatives; $2 may be a command or a header that stands for it.
is_present() {
    local names
    IFS='|' read -ra names <<<"$1"
    [[ $(dpkg-query -W -f '<${db:Status-Status}>' "${names[@]}" 2>&1) == *'<installed>'* ]] && return
    case $2 in
    '') ! command -v dpkg-query >/dev/null ;;
    *.h) "${CC:-cc}" -E -include "$2" -x c /dev/null &>/dev/null ;;
    *) command -v "$2" >/dev/null ;;
    esac
}

missing() {
    local group package probe
    while read -r group package probe; do
        [[ " $* " != *" $group "* ]] || is_present "$package" "$probe" || echo "$package"
    done <"$LIST"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "There is no sudo here. Run this as root, then try again: $*" >&2
        exit 1
    fi
}

update_once() {
    [[ -z $updated ]] || return 0
    echo "Updating apt's package lists"
    # One unreachable source should not stop what the others can supply.
    as_root apt-get -qq update || echo "apt-get update failed; going on with the lists at hand" >&2
    updated=1
}

has_candidate() {
    [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]
}

# Of each argument's alternatives, prints the first that apt offers, or else the first.
choose() {
    local entry name
    for entry in "$@"; do
        for name in ${entry//|/ } "${entry%%|*}"; do
            [[ $entry != *'|'* ]] || has_candidate "$name" && break
        done
        echo "$name"
    done
}

available() {
    command -v apt-get >/dev/null || return 1
    compgen -G '/var/lib/apt/lists/*_Packages*' >/dev/null || update_once
    has_candidate "$1"
}

add() {
    local names
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt here. Install this system's equivalents of: $*" >&2
        exit 1
    fi
    update_once
    mapfile -t names < <(choose "$@")
    echo "Installing with apt: ${names[*]}"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${names[@]}" >/dev/null
}

install() {
    local entries
    mapfile -t entries < <(missing "$@")
    ((${#entries[@]} == 0)) || add "${entries[@]}"
}

check() {
    local entries
    mapfile -t entries < <(missing "$@")
    ((${#entries[@]} > 0)) || return 0
    mapfile -t entries < <(choose "${entries[@]}")
    echo "Missing packages: ${entries[*]}" >&2
    echo "Install them with: $0 install $*" >&2
    exit 1
}

case ${1:-} in
check | install | available | add) "$@" ;;
*)
    echo "usage: $0 check|install GROUP... | available|add PACKAGE..." >&2
    exit 2
    ;;
esac
