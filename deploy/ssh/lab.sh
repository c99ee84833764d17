#!/usr/bin/env bash
set -euo pipefail

usage() {
    cat <<'USAGE'
Usage, as root:
  lab.sh setup --output-root DIR --image-archive FILE [OPTION...]
  lab.sh add USER PUBLIC_KEY_FILE   Create the account, or replace its keys
  lab.sh remove USER                Delete the account; its ledgers move to archive/
  lab.sh start                      Without systemd: put the limits back, after each boot

setup may be run again, to change a setting or the image. Its options:
  --output-root DIR     The shared dataset, readable by everyone
  --image-archive FILE  From `docker save livefire-mcp` or `podman save livefire-mcp`
  --index-dir DIR       The dataset's index, readable by everyone
  --rules DIR           Sigma rules, readable by everyone; '' removes them
  --lookup NAME=FILE    A lookup, likewise. Repeat it to name all; '' removes them
  --memory-mib N  --cpus N  --processes N  --containers N  --ledger-mib N   Each user's limits

LAB_DIR       holds everything, and names the accounts' group (default: /var/lib/livefire-lab)
SSHD_DROP_IN  is the file of sshd settings (default: /etc/ssh/sshd_config.d/livefire-lab.conf)
USAGE
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
lab=${LAB_DIR:-/var/lib/livefire-lab}
group=${lab##*/}
drop_in=${SSHD_DROP_IN:-/etc/ssh/sshd_config.d/$group.conf}
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
umask 022

fail() {
    echo "lab.sh: $*" >&2
    exit 1
}

load_settings() {
    # shellcheck source=/dev/null
    source "$here/defaults.conf"
    # shellcheck source=/dev/null
    [[ ! -f $lab/lab.conf ]] || source "$lab/lab.conf"
}

accounts() {
    find "$lab/users" -mindepth 1 -maxdepth 1 -printf '%f\n'
}

as_user() {
    local account=$1
    shift
    (cd / && setpriv --reuid "$account" --regid "$account" --init-groups \
        env -i PATH="$PATH" HOME="$lab/users/$account" XDG_RUNTIME_DIR="/run/user/$(id -u "$account")" "$@")
}

apply_limits() {
    local account=$1 uid controller
    uid=$(id -u "$account")
    if [[ $LIMITS_BY == systemd ]]; then
        loginctl enable-linger "$account"
        systemctl start "user@$uid.service"
        systemctl set-property "user-$uid.slice" "MemoryMax=${MEMORY_MIB}M" MemorySwapMax=0 \
            "CPUQuota=${CPUS}00%" "TasksMax=$PROCESSES"
        return
    fi
    install -d -m 700 -o "$account" -g "$account" "/run/user/$uid"
    for controller in cpu pids; do
        mkdir -p "/sys/fs/cgroup/$controller/$group/$account"
        chown "$account" "/sys/fs/cgroup/$controller/$group/$account/cgroup.procs"
    done
    echo $((CPUS * 100000)) >"/sys/fs/cgroup/cpu/$group/$account/cpu.cfs_quota_us"
    echo "$PROCESSES" >"/sys/fs/cgroup/pids/$group/$account/pids.max"
}

remove_limits() {
    local account=$1 uid=$2 controller
    if [[ $LIMITS_BY == systemd ]]; then
        systemctl revert "user-$uid.slice"
        return
    fi
    for controller in cpu pids; do
        [[ -d /sys/fs/cgroup/$controller/$group ]] || continue
        find "/sys/fs/cgroup/$controller/$group" -depth -type d -name "$account" -delete
        rmdir "/sys/fs/cgroup/$controller/$group" 2>/dev/null || true # others are still in it
    done
    rm -rf "/run/user/$uid"
}

# Rootless Podman keeps images for each user.
equip() {
    apply_limits "$1"
    as_user "$1" podman load --quiet <"$lab/image.tar" >/dev/null
    local path lookups
    readarray -t lookups < <(printf %s "$LOOKUPS")
    for path in "$DATASET" ${INDEX:+"$INDEX"} ${RULES:+"$RULES"} "${lookups[@]#*=}"; do
        [[ $(as_user "$1" find -H "$path" ! -readable -print -quit 2>&1) == "" ]] ||
            fail "$1 cannot read all of $path. Allow it, with chmod -R a+rX, and repeat this command."
    done
}

# Prints the absolute path of rules or a lookup. A link keeps its name, which says how to read it.
supplied_path() {
    [[ -e $2 && $2 != *$'\n'* ]] || fail "$1 has to name something that exists, with no line break: $2"
    realpath -es -- "$2"
}

# Has livefire-data read the rules and the lookups, as it would to register a container.
check_supplied() {
    [[ $RULES$LOOKUPS ]] || return 0
    local refusal
    if ! command -v livefire-data >/dev/null; then
        echo "The rules and lookups were not checked, as livefire-data is not in $PATH." >&2
    elif ! refusal=$(env -i HOME=/root LIVEFIRE_RULES="$RULES" LIVEFIRE_LOOKUP="$LOOKUPS" "$(command -v livefire-data)" \
        register codex --print --runtime podman --demo 2>&1 </dev/null); then
        fail "the rules or the lookups cannot be used: $refusal"
    fi
    [[ -z $RULES || ($INDEX && -d $INDEX/detections) ]] ||
        echo "Each connection will run the rules again, unless --index-dir is from \`livefire-data index --rules\`." >&2
}

write_sshd_settings() {
    cat >"$drop_in" <<SETTINGS
# Written by lab.sh.
Match Group $group
    ForceCommand $lab/session.sh
    AuthorizedKeysFile $lab/keys/%u
    AuthenticationMethods publickey
    DisableForwarding yes
    PermitTunnel no
    PermitTTY no
    PermitUserRC no
    ClientAliveInterval 30
    AcceptEnv CLAUDE_CODE_SESSION_ID
SETTINGS
}

setup() {
    local archive=$lab/image.tar program named=
    while (($#)); do
        (($# >= 2)) || fail "$1 needs a value."
        case $1 in
            --output-root) DATASET=$(realpath -e "$2") ;;
            --index-dir) INDEX=${2:+$(realpath -e "$2")} ;;
            --rules) RULES=${2:+$(supplied_path "$1" "$2")} ;;
            --lookup)
                [[ -z $2 || $2 =~ ^[A-Za-z][A-Za-z0-9_]*=. ]] || fail "$1 needs a name and a file, as in iocs=indicators.txt."
                named+=${2:+${named:+$'\n'}${2%%=*}=$(supplied_path "$1" "${2#*=}")}
                LOOKUPS=$named
                ;;
            --image-archive) archive=$2 ;;
            --memory-mib | --cpus | --processes | --containers | --ledger-mib)
                [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || fail "$1 needs a whole number above zero."
                printf -v "$(tr 'a-z-' 'A-Z_' <<<"${1#--}")" %s "$2"
                ;;
            *) fail "unknown option $1. See lab.sh --help." ;;
        esac
        shift 2
    done
    check_supplied
    for program in podman newuidmap catatonit flock setpriv sshd; do
        command -v "$program" >/dev/null || [[ -x /usr/libexec/podman/$program ]] ||
            fail "$program is missing. Install podman, uidmap, catatonit and openssh-server."
    done
    [[ -f $DATASET/manifests/parquet.json ]] || fail "--output-root has to name the directory that holds manifests/ and parquet/."
    IMAGE=$(tar -xOf "$archive" manifest.json | sed -nE 's/.*"Config": *"[^"]*([0-9a-f]{64}).*/\1/p') || true
    [[ $IMAGE ]] || fail "--image-archive has to name a file from \`docker save livefire-mcp\`."
    if [[ -d /run/systemd/system ]]; then
        LIMITS_BY=systemd
    elif [[ -f /sys/fs/cgroup/cpu/cpu.cfs_quota_us && -d /sys/fs/cgroup/pids ]]; then
        LIMITS_BY=cgroup-v1
        echo "Without systemd, the memory limit binds each process rather than each user." >&2
    else
        fail "users could not be limited here. A lab needs systemd, or else cgroup v1."
    fi

    groupadd --force --system "$group"
    mkdir -p "$lab"/{keys,users}
    [[ $archive -ef $lab/image.tar ]] || install -m 644 "$archive" "$lab/image.tar"
    # The image goes first: the settings name it.
    local account
    for account in $(accounts); do equip "$account"; done
    install -m 755 "$here/session.sh" "$lab/session.sh"
    local setting
    for setting in DATASET INDEX RULES LOOKUPS IMAGE LIMITS_BY MEMORY_MIB CPUS PROCESSES CONTAINERS LEDGER_MIB; do
        printf '%s=%q\n' "$setting" "${!setting}"
    done >"$lab/lab.conf.new"
    mv "$lab/lab.conf.new" "$lab/lab.conf"
    for account in $(accounts); do as_user "$account" podman image prune --force >/dev/null; done
    write_sshd_settings
    echo "The lab is set up. Check $drop_in with \`sshd -t\`, reload sshd, then add users."
}

add() {
    local account=$1 key keys=
    [[ $account =~ ^[a-z][a-z0-9_-]{0,30}$ ]] || fail "a user's name is lower-case letters, digits, - and _."
    while IFS= read -r key || [[ $key ]]; do
        [[ $key =~ ^[[:space:]]*(#|$) ]] && continue
        # A line with options of its own could undo `restrict`.
        if [[ ! $key =~ ^(ssh|ecdsa|sk)-[a-z0-9@.-]+\ [A-Za-z0-9+/=]+ ]] || ! ssh-keygen -lf - <<<"$key" >/dev/null; then
            fail "$2 has to hold public keys, one on each line, with no options."
        fi
        keys+="restrict $key"$'\n'
    done <"$2"
    [[ $keys ]] || fail "$2 holds no key."

    if [[ ! -d $lab/users/$account ]]; then
        ! id "$account" &>/dev/null || fail "$account is an account outside the lab. Choose another name."
        # The password `*` matches nothing, but unlike `!` does not lock out a key.
        useradd --no-create-home --home-dir "$lab/users/$account" --user-group --groups "$group" \
            --shell "$lab/session.sh" --password '*' "$account"
        install -d -m 700 -o "$account" -g "$account" "$lab/users/$account"{,/ledger}
    fi
    equip "$account"
    printf %s "$keys" >"$lab/keys/$account"
    echo "$account can now run: livefire-data register codex --runtime ssh --host $account@$(hostname)"
}

remove() {
    local account=$1 uid kept attempt
    accounts | grep -qxF -- "$account" || fail "$account is not a user of this lab."
    uid=$(id -u "$account")
    rm -f "$lab/keys/$account"
    apply_limits "$account"
    as_user "$account" podman rm --all --force --time 1 >/dev/null || true
    # Stops Podman's pause process, which outlives the containers. Sessions end with their servers.
    as_user "$account" podman system migrate || true
    [[ $LIMITS_BY != systemd ]] || { loginctl disable-linger "$account" && systemctl stop "user-$uid.slice"; }
    for attempt in {1..50}; do
        userdel "$account" 2>/dev/null && break
        ((attempt < 50)) || userdel "$account"
        sleep 0.2
    done
    remove_limits "$account" "$uid"

    # The next account may get the same uid.
    install -d -m 700 "$lab/archive"
    kept=$lab/archive/$account-$(date -u +%Y%m%dT%H%M%SZ)
    mv "$lab/users/$account/ledger" "$kept"
    chown -hR root:root "$kept"
    rm -rf --one-file-system "$lab/users/${account:?}"
    echo "$account is removed. Their ledgers are in $kept."
}

case "${1-}:$#" in
    setup:* | add:3 | remove:2 | start:1) ;;
    -h:1 | --help:1) usage && exit ;;
    *) usage >&2 && exit 2 ;;
esac
((EUID == 0)) || fail "run this as root."
[[ $lab =~ ^(/[A-Za-z0-9._-]+)+$ ]] || fail "LAB_DIR has to be an absolute path of letters, digits, ., - and _."
[[ $1 == setup || -f $lab/lab.conf ]] || fail "there is no lab in $lab. Run lab.sh setup first."
load_settings
case $1 in
    setup) setup "${@:2}" ;;
    add) add "$2" "$3" ;;
    remove) remove "$2" ;;
    start) for account in $(accounts); do apply_limits "$account"; done ;;
esac
