#!/bin/bash
# conda-create.sh FOLDER PACKAGE: installs a package from conda-forge, if there is a micromamba.
set -euo pipefail

command -v micromamba >/dev/null || exit 1
echo "Installing $2 from conda-forge into $1"
# Readable copies, because the tests run JVMs as another user.
umask 022
output=$(micromamba create --yes --always-copy --prefix "$1" --override-channels \
    --channel conda-forge "$2" 2>&1) && exit
tail -n 12 <<<"$output" >&2
exit 1
