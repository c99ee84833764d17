#!/usr/bin/env bash
# Boots Debian's arm64 kernel in an emulator with no network or disk, runs a shell script there with
# the arm64 programs on its path, and prints the console.
#
#     boot.sh PROGRAMS_DIR <SCRIPT
set -euo pipefail

programs=$1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/livefire-mcp/arm64-guest
root=$(mktemp -d)
trap 'rm -rf "$root" "$root.cpio"' EXIT

# Apt gets lists of its own, so the machine's architectures and packages stay as they are.
fetch_kernel_and_shell() {
    local apt=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$cache"
        -o Dir::State::status=/dev/null -o Dir::Cache="$cache" -o APT::Sandbox::User=root)
    rm -rf "$cache"
    mkdir -p "$cache/lists/partial"
    cd "$cache"
    apt-get "${apt[@]}" -qq update
    apt-get "${apt[@]}" -qq download busybox-static \
        "$(apt-cache "${apt[@]}" depends linux-image-cloud-arm64 | awk '/Depends: linux-image/ { print $2 }')"
    for package in *.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner --exclude=modules
    done
    mv "$(find . -type f -path '*/bin/busybox')" .
    mv boot/vmlinuz-* vmlinuz
}
[[ -f $cache/vmlinuz ]] || (fetch_kernel_and_shell </dev/null >&2)

mkdir "$root"/{bin,dev,lib,proc,tmp}
cp "$cache/busybox" "$programs"/livefire-{mcp,data} "$root/bin"
# Static programs have no such folder, and must start with no library at all.
[[ ! -d $programs/../lib ]] || cp -a /usr/aarch64-linux-gnu/lib/*.so.* "$programs"/../lib/libduckdb-*.so "$root/lib"
cat >"$root/script"
cat >"$root/init" <<'EOF'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc
mount -t devtmpfs none /dev
HOME=/tmp sh /script </dev/null 2>&1 | cat
poweroff -f
EOF
chmod +x "$root/init"
(cd "$root" && find . | qemu-aarch64 "$cache/busybox" cpio -o -H newc) >"$root.cpio"
timeout 900 qemu-system-aarch64 -machine virt -cpu neoverse-n1 -m 2G -nic none -nographic -no-reboot \
    -kernel "$cache/vmlinuz" -initrd "$root.cpio" -append 'quiet panic=-1' </dev/null
