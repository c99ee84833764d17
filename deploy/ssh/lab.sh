#!/usr/bin/env bash
set -euo pipefail

usage() {
    cat <<'USAGE'
Usage, as root:
  lab.sh setup --image-archive FILE [LIMIT...] [FILES...]   FILES give every user a default dataset
  lab.sh add USER PUBLIC_KEY_FILE   Create the account, or replace its keys
  lab.sh remove USER                Delete the account; its ledgers move to archive/
  lab.sh dataset NAME FILES...      Add or change a dataset that needs a grant
  lab.sh grant NAME USER...
  lab.sh revoke NAME USER...        Also ends their sessions on it
  lab.sh remove-dataset NAME        Its ledgers move to archive/
  lab.sh list                       The users, and who has which dataset
  lab.sh start                      Without systemd: put the limits back, after each boot

setup and dataset may be run again, with only what is to change.
  --image-archive FILE  From `docker save livefire-mcp` or `podman save livefire-mcp`
LIMIT, for each user:
  --memory-mib N  --cpus N  --processes N  --containers N  --ledger-mib N
FILES, which the dataset's users have to be able to read. An empty value, '', removes one:
  --output-root DIR     The dataset
  --index-dir DIR       Its index
  --rules DIR           Sigma rules
  --lookup NAME=FILE    A lookup. Repeat it to name all.

LAB_DIR       holds everything, and names the accounts' group (default: /var/lib/livefire-lab)
SSHD_DROP_IN  is the file of sshd settings (default: /etc/ssh/sshd_config.d/livefire-lab.conf)
USAGE
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
lab=${LAB_DIR:-/var/lib/livefire-lab}
group=${lab##*/}
drop_in=${SSHD_DROP_IN:-/etc/ssh/sshd_config.d/$group.conf}
system_path=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
# The operator may have installed it for themselves alone.
livefire_data=$(PATH=$PATH:$system_path command -v livefire-data || true)
export PATH=$system_path
umask 022
NAME_PATTERN='^[a-z][a-z0-9_-]{0,30}$'
# shellcheck source=deploy/ssh/limits.sh
source "$here/limits.sh"
# shellcheck source=deploy/ssh/datasets.sh
source "$here/datasets.sh"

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

# A session never reads half a file.
save_settings() {
    local setting
    for setting in "${@:2}"; do printf '%s=%q\n' "$setting" "${!setting}"; done >"$1.new"
    mv "$1.new" "$1"
}

accounts() {
    ls "$lab/users"
}

require_user() {
    [[ $1 =~ $NAME_PATTERN && -d $lab/users/$1 ]] || fail "$1 is not a user of this lab."
}

as_user() {
    local account=$1
    shift
    (cd / && setpriv --reuid "$account" --regid "$account" --init-groups \
        env -i PATH="$PATH" HOME="$lab/users/$account" XDG_RUNTIME_DIR="/run/user/$(id -u "$account")" "$@")
}

# Rootless Podman keeps images for each user.
equip() {
    apply_limits "$1"
    as_user "$1" podman load --quiet <"$lab/image.tar" >/dev/null
    check_readable "$1"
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

read_options() {
    local command=$1 named=
    shift
    while (($#)); do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        (($# >= 2)) || fail "$1 needs a value."
        [[ $command == setup || $1 =~ ^--(output-root|index-dir|rules|lookup)$ ]] || fail "a dataset has no option $1. See lab.sh --help."
        case $1 in
            --output-root)
                DATASET=${2:+$(supplied_path "$1" "$2" --physical)}
                [[ $DATASET ]] || INDEX='' RULES='' LOOKUPS=''
                ;;
            --index-dir) INDEX=${2:+$(supplied_path "$1" "$2" --physical)} ;;
            --rules) RULES=${2:+$(supplied_path "$1" "$2")} ;;
            --lookup)
                [[ -z $2 || $2 =~ ^[A-Za-z][A-Za-z0-9_]*=. ]] ||
                    fail "$1 needs a name of letters, digits and _, and a file, as in iocs=indicators.txt."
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
}

setup() {
    local archive=$lab/image.tar program before=$DATASET:$RULES:$LOOKUPS
    read_options setup "$@"
    ((MEMORY_MIB >= 100)) || fail "--memory-mib counts MiB, and no container starts in $MEMORY_MIB. For 8 GiB, give 8192."
    [[ -z $DATASET$INDEX$RULES$LOOKUPS ]] || check_dataset
    for program in podman newuidmap catatonit flock setpriv sshd; do
        command -v "$program" >/dev/null || [[ -x /usr/libexec/podman/$program ]] ||
            fail "$program is missing. Install podman, uidmap, catatonit and openssh-server."
    done
    IMAGE=$(tar -xOf "$archive" manifest.json 2>/dev/null | sed -nE 's/.*"Config": *"[^"]*([0-9a-f]{64}).*/\1/p') || true
    [[ $IMAGE ]] || fail "--image-archive has to name a file from \`docker save livefire-mcp\`."
    choose_limits

    groupadd --force --system "$group"
    mkdir -p "$lab"/{grants,keys,users}
    [[ $archive -ef $lab/image.tar ]] || install -m 644 "$archive" "$lab/image.tar"
    # The image goes first: the settings name it.
    local account
    for account in $(accounts); do equip "$account"; done
    save_settings "$lab/lab.conf" "${DATASET_SETTINGS[@]}" IMAGE LIMITS_BY MEMORY_MIB CPUS PROCESSES CONTAINERS LEDGER_MIB
    for account in $(accounts); do
        if [[ $DATASET ]]; then begin_grant default "$account"; else end_grant default "$account"; fi
        as_user "$account" podman image prune --force >/dev/null
    done
    # This follows the grants, which it needs and an earlier release's lab lacks.
    install -m 755 "$here/session.sh" "$lab/session.sh"
    mkdir -p "$lab/datasets"
    write_sshd_settings
    echo "The lab is set up. Check $drop_in with \`sshd -t\`, reload sshd, then add users."
    [[ $DATASET ]] || echo "It has no default dataset, so each user needs a grant."
    warn_of_earlier_hunts "$before" ledger
}

add() {
    local account=$1 key keys=
    [[ $account =~ $NAME_PATTERN ]] || fail "a user's name is lower-case letters, digits, - and _."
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
    if [[ $DATASET ]]; then
        begin_grant default "$account"
        echo "$account can now run: livefire-data register codex --runtime ssh --host $account@$(hostname)"
    else
        echo "$account is a user. Give them a dataset with: lab.sh grant NAME $account"
    fi
}

# Says where in `kept`. They become root's, as a later account may get the same uid.
archive_ledgers() {
    install -d -m 700 "$lab/archive"
    kept=$lab/archive/$2-$(date -u +%Y%m%dT%H%M%SZ)
    mv --no-target-directory "$1" "$kept"
    chown -hR root:root "$kept"
}

remove() {
    local account=$1 uid attempt
    require_user "$account"
    uid=$(id -u "$account")
    rm -rf "$lab/keys/$account" "$lab/grants/$account"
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

    archive_ledgers "$lab/users/$account/ledger" "$account"
    rm -rf --one-file-system "$lab/users/${account:?}"
    echo "$account is removed. Their ledgers are in $kept."
}

case "${1-}:$#" in
    setup:* | add:3 | remove:2 | remove-dataset:2 | list:1 | start:1) ;;
    dataset:* | grant:* | revoke:*) (($# > 2)) || { usage >&2 && exit 2; } ;;
    -h:1 | --help:1) usage && exit ;;
    *) usage >&2 && exit 2 ;;
esac
((EUID == 0)) || fail "run this as root."
[[ $lab =~ ^(/[A-Za-z0-9._-]+)+$ ]] || fail "LAB_DIR has to be an absolute path of letters, digits, ., - and _."
[[ $1 == setup || -f $lab/lab.conf ]] || fail "there is no lab in $lab. Run lab.sh setup first."
load_settings
case $1 in
    start) for account in $(accounts); do apply_limits "$account"; done ;;
    *) "${1//-/_}" "${@:2}" ;;
esac
