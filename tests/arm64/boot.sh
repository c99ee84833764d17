#!/usr/bin/env bash
# Boots a small arm64 Debian with Podman, in an emulator with no network or disk, runs a shell script
# there, and prints the console. The script starts in a copy of DIR, with the programs on its path.
#
#     boot.sh PROGRAMS_DIR DIR <SCRIPT
set -euo pipefail

programs=$1 files=$2
cache=${XDG_CACHE_HOME:-$HOME/.cache}/livefire-mcp/arm64-guest
root=$(mktemp -d)
trap 'rm -rf "$root" "$root.cpio"' EXIT

# Apt gets lists of its own, so the machine's architectures and packages stay as they are.
# The packages are only unpacked: none of them needs its installation scripts.
fetch_system() {
    local package apt=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$cache"
        -o Dir::State::status=/dev/null -o Dir::Cache="$cache" -o APT::Sandbox::User=root)
    rm -rf "$cache"
    mkdir -p "$cache"/{archives/partial,lists/partial,root/usr/{bin,lib,sbin}}
    cd "$cache/archives"
    apt-get "${apt[@]}" -qq update
    apt-get "${apt[@]}" -qq install --download-only --no-install-recommends \
        bash busybox-static catatonit coreutils crun dash libc-bin libstdc++6 podman python3 sed
    apt-get "${apt[@]}" -qq download \
        "$(apt-cache "${apt[@]}" depends linux-image-cloud-arm64 | awk '/Depends: linux-image/ { print $2 }')"
    ln -s usr/{bin,lib,sbin} ../root
    for package in *.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x -C ../root --no-same-owner --keep-directory-symlink \
            --exclude='*/lib/modules' --exclude='./usr/share/'{doc,locale,man}
    done
    cd "$cache"
    mv root/boot/vmlinuz-* vmlinuz
    archive root >system.cpio
    rm -rf archives
    cp "$script" built-by
}

archive() {
    (cd "$1" && find . | qemu-aarch64 "$cache/root/bin/busybox" cpio -o -H newc -R 0:0)
}

script=$(realpath "$0")
cmp -s "$script" "$cache/built-by" || (fetch_system </dev/null >&2)

chmod 755 "$root"
mkdir -p "$root"/{dev,etc/containers,mnt,opt/{bin,lib},proc,run,sys,tmp,var/tmp}
cp "$programs"/livefire-{mcp,data} "$root/opt/bin"
# Static programs have no such folder.
[[ ! -d $programs/../lib ]] || cp "$programs"/../lib/libduckdb-*.so "$root/opt/lib"
cp -R "$files" "$root/work"
echo root:x:0:0::/tmp:/bin/sh >"$root/etc/passwd"
# The overlay driver is a kernel module, and those are left out.
printf '%s\n' '[storage]' 'driver = "vfs"' 'graphroot = "/var/containers"' 'runroot = "/run/containers"' \
    >"$root/etc/containers/storage.conf"
cat >"$root/script"
cat >"$root/init" <<'EOF'
#!/bin/busybox sh
/bin/busybox --install -s /bin
# A container cannot pivot away from the kernel's first root, so a second mount of it takes its place.
mount --bind / /mnt
cd /mnt
mount --move . /
mount -t proc none proc
mount -t devtmpfs none dev
mount -t sysfs none sys
mount -t cgroup2 none sys/fs/cgroup
mkdir dev/shm
export HOME=/tmp PATH=/opt/bin:/usr/bin:/usr/sbin
chroot . /bin/env -C /work bash -e /script <dev/null 2>&1 | cat
poweroff -f
EOF
chmod +x "$root/init"
archive "$root" | cat "$cache/system.cpio" - >"$root.cpio"
timeout 1500 qemu-system-aarch64 -machine virt -cpu neoverse-n1 -m 4G -nic none -nographic -no-reboot \
    -kernel "$cache/vmlinuz" -initrd "$root.cpio" -append 'quiet panic=-1' </dev/null
