#!/usr/bin/env bash
# Lays out the image's whole file system. Both of the Containerfile's routes use it.
set -euo pipefail

if (($# != 2)); then
    echo "Usage: $0 STATIC_BINARIES_DIR NEW_ROOTFS_DIR" >&2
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
install -m 644 "$here/../../LICENSE" "$licenses/"
python3 "$here/../../scripts/notices.py" >"$licenses/THIRD-PARTY-NOTICES.txt"
