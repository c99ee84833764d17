#!/usr/bin/env bash
# Builds the Debian guest that `make check-guest` boots: DIR/{disk.img,vmlinuz,initrd.img}.
# Needs root, debootstrap and micromamba. It does nothing if DIR is from this very script.
set -euo pipefail

if (($# != 1)); then
    echo "Usage: $0 DIR" >&2
    exit 2
fi
cmp -s "$0" "$1/built-by" && exit
mkdir -p "$1"
guest=$(cd "$1" && pwd)
root=$guest/root
rm -rf --one-file-system "$root" "$guest/built-by"

system=(linux-image-amd64 initramfs-tools systemd-sysv udev kmod iproute2 procps acl)
lab=(podman crun uidmap catatonit dbus-user-session openssh-server)
docker=(docker.io docker-cli rootlesskit slirp4netns iptables)
node=(containerd containernetworking-plugins nfs-kernel-server)
selinux=(selinux-policy-default policycoreutils)
tests=(python3 python3-pytest python3-psutil python3-yaml)

# The mount of /proc ends with its namespace, whatever becomes of this script.
in_guest() {
    DEBIAN_FRONTEND=noninteractive LC_ALL=C unshare --mount --pid --fork --mount-proc --root "$root" "$@"
}

echo "Building the guest in $guest. This takes some minutes, once." >&2
debootstrap --variant=minbase trixie "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$guest/log"
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/quick"
printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
mkdir -p "$root/etc/initramfs-tools/conf.d"
echo MODULES=list >"$root/etc/initramfs-tools/conf.d/few"
printf '%s\n' virtio_pci virtio_blk ext4 crc32c |
    install -D -m 644 /dev/stdin "$root/usr/share/initramfs-tools/modules.d/disk"
in_guest apt-get -qy --no-install-recommends -o APT::Keep-Downloaded-Packages=false install \
    "${system[@]}" "${lab[@]}" "${docker[@]}" "${node[@]}" "${selinux[@]}" "${tests[@]}" >>"$guest/log" 2>&1

micromamba create --quiet --yes --prefix "$guest/conda" --override-channels --channel conda-forge \
    --no-deps kubernetes-node=1.34.3
install -m 755 "$guest/conda/bin/kubelet" "$root/usr/local/bin/"

echo guest >"$root/etc/hostname"
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
: >"$root/etc/resolv.conf"
# An address, and no route beyond its link.
printf '[Match]\nType=ether\nName=eth0\n[Network]\nAddress=10.0.2.15/24\nLinkLocalAddressing=no\n' \
    >"$root/etc/systemd/network/eth0.network"
in_guest systemctl --quiet enable systemd-networkd
# Each test starts what it needs.
in_guest systemctl --quiet disable docker.service docker.socket containerd nfs-server podman.socket podman.service \
    podman-restart podman-auto-update.timer podman-auto-update.service
in_guest systemctl --quiet mask systemd-networkd-wait-online apt-daily.timer apt-daily-upgrade.timer e2scrub_reap

# SELinux is off unless the kernel is told otherwise. Labelling would take minutes in the guest.
in_guest setfiles -F -e /proc /etc/selinux/default/contexts/files/file_contexts /

cp -L "$root/vmlinuz" "$root/initrd.img" "$guest/"
rm -f "$guest/disk.img"
mkfs.ext4 -q -d "$root" "$guest/disk.img" 20G
rm -rf --one-file-system "$root" "$guest/conda"
cp "$0" "$guest/built-by"
