#!/bin/bash
# notices.sh FOLDER MAP LIBS: writes NOTICE and licenses/ into FOLDER, for the libraries that the
# linker's MAP shows in the static command. LIBS are the options that it was linked with.
set -euo pipefail

folder=$1 map=$2 libs=$3

# dpkg may know a file by either of its names on a system whose /lib is /usr/lib.
package_of() {
    local path
    path=$(realpath "$1")
    { dpkg-query -S "$path" 2>/dev/null || dpkg-query -S "${path#/usr}"; } | cut -d : -f 1
}

packages=$({
    sed -nE 's/^(\/[^ (]+\.a)\(.*/\1/p' "$map" | sort -u
    echo /usr/include/uthash.h
} | while read -r file; do package_of "$file"; done | sort -u)

mkdir -p "$folder/licenses"
for package in $packages; do
    cp -L "/usr/share/doc/$package/copyright" "$folder/licenses/$package.txt"
done
# Debian's copyright files give the long licences by reference.
grep -ohE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$folder"/licenses/*.txt | sort -u |
    while read -r text; do
        [[ ! -f $text ]] || cp -L "$text" "$folder/licenses/"
    done

# shellcheck disable=SC2086,SC1091
cat >"$folder/NOTICE" <<END
everytick is under the MIT licence, in LICENSE. lib/libeverytick.so contains uthash, and
bin/everytick all of these libraries, unmodified, from $(. /etc/os-release && echo "$PRETTY_NAME"):

$(dpkg-query -W -f '  ${Package;-20} ${source:Package}=${source:Version}\n' $packages)

Their copyright notices and terms are in licenses/, with the texts that those refer to. On that
distribution, \`apt-get source\` with the second column fetches the exact source of each.

Those that offer the GNU Lesser General Public License, such as glibc, elfutils and libunistring,
are used under it. You may change them, and reverse engineer bin/everytick to debug such changes.
To link it with your own
builds:

  cc -static-pie -o bin/everytick share/everytick/everytick.o -L/your/libraries \\
    $libs
END
