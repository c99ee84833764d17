#!/usr/bin/env bash
# Lays out the image's whole file system. Both of the Containerfile's routes use it.
set -euo pipefail

if (($# != 2)); then
    echo "Usage: $0 BINARIES_DIR NEW_ROOTFS_DIR" >&2
    exit 2
fi
binaries=$1 rootfs=$2
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
licenses=$rootfs/usr/share/licenses/livefire-mcp

umask 022
mkdir -p "$rootfs"/{data,etc,index,ledger,out,tmp,usr/local/bin} "$licenses"
# Mode 1777 lets any --user write a new named volume.
chmod 1777 "$rootfs"/{index,ledger,out,tmp}
install -m 644 "$here"/rootfs/etc/* "$rootfs/etc/"
install -m 755 "$binaries"/livefire-{mcp,data} "$rootfs/usr/local/bin/"
# Programs that are not static get their loader at its own path, and their libraries in ../lib,
# where they look first.
for program in "$binaries"/livefire-{mcp,data}; do
    needed=$(LC_ALL=C ldd "$program" 2>/dev/null) || continue
    while IFS= read -r line; do
        if [[ $line =~ ^[[:space:]]*(/[^ ]*)\ (=\>|\(0x) ]]; then
            install -D -m 755 "${BASH_REMATCH[1]}" "$rootfs${BASH_REMATCH[1]}"
        elif [[ $line =~ ([^[:space:]]+)\ =\>\ (/.*)\ \(0x ]]; then
            install -D -m 644 "${BASH_REMATCH[2]}" "$rootfs/usr/local/lib/${BASH_REMATCH[1]}"
        elif [[ $line =~ ([^[:space:]]+)\ =\>\ not\ found ]]; then
            echo "$program needs ${BASH_REMATCH[1]}, which was not found. Keep the programs with their libraries, as they were built." >&2
            exit 1
        fi
    done <<<"$needed"
done
install -m 644 "$here/../../LICENSE" "$licenses/"
python3 "$here/../../scripts/notices.py" >"$licenses/THIRD-PARTY-NOTICES.txt"
