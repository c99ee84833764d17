#!/bin/bash
# The forced command and the login shell of every lab account: one rootless container for each
# connection. lab.sh installs it beside lab.conf. Standard output is the MCP stream.
set -euo pipefail
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin LC_ALL=C

lab=${BASH_SOURCE[0]%/*}
# shellcheck source=/dev/null
source "$lab/lab.conf"
account=$(id -un)
ledger=$lab/users/$account/ledger
export HOME=$lab/users/$account XDG_RUNTIME_DIR=/run/user/$UID

refuse() {
    echo "livefire lab: $*" >&2
    exit 1
}

# What the client sends is never run. It may only choose among options that bind nobody else.
read_options() {
    local words pattern
    read -r -a words -d '' <<<"${SSH_ORIGINAL_COMMAND:-livefire-mcp}" || true
    set -- "${words[@]}"
    [[ ${1-} == livefire-mcp ]] || refuse "this account serves MCP, and runs no commands."
    shift
    while (($#)); do
        case $1 in
            --no-aids | --soft-errors | --brief-replies) options+=("$1") && shift && continue ;;
            --max-rows | --max-output-bytes | --max-cell-bytes | --query-timeout-seconds | --max-queries) pattern='^[0-9]{1,9}$' ;;
            --hunt-id | --hunt-sharing | --role) pattern='^[A-Za-z0-9][A-Za-z0-9._-]*$' ;;
            --label)
                # `register` quotes a label for a shell.
                pattern='^[A-Za-z0-9][A-Za-z0-9._-]*=[A-Za-z0-9._:/@+-]+$'
                ((${#} < 2)) || set -- "$1" "${2//\'/}" "${@:3}"
                ;;
            *) refuse "that option is not yours to choose here." ;;
        esac
        [[ ${2-} =~ $pattern ]] || refuse "$1 has no valid value."
        options+=("$1" "$2")
        shift 2
    done
}

# The limits bind all of a user's containers together. Nothing starts outside them.
enter_limits() {
    if [[ $LIMITS_BY == systemd ]]; then
        grep -q "/user-$UID\.slice/" /proc/self/cgroup || refuse "sshd must log in through pam_systemd (UsePAM yes)."
        return
    fi
    local controller
    for controller in cpu pids; do
        echo $$ >"/sys/fs/cgroup/$controller/${lab##*/}/$account/cgroup.procs" ||
            refuse "the limits are not in force. The operator has to run lab.sh start."
    done
    ulimit -d $((MEMORY_MIB * 1024))
}

# The lock on descriptor 9 lasts exactly as long as this process.
take_slot() {
    local slot
    for ((slot = 1; slot <= CONTAINERS; slot++)); do
        exec 9>"$XDG_RUNTIME_DIR/livefire-slot-$slot"
        flock --nonblock 9 && return
    done
    refuse "you already have $CONTAINERS servers running. End one first."
}

mount_read_only() {
    mounts+=(--mount "type=bind,\"src=${1//\"/\"\"}\",\"dst=${2//\"/\"\"}\",readonly")
}

# A file keeps its name, which says how to read it.
mount_supplied() {
    local lookup lookups target
    if [[ ${RULES-} ]]; then
        target=/rules/${RULES##*/}
        mount_read_only "$RULES" "$target"
        options+=(--rules "$target")
    fi
    readarray -t lookups < <(printf %s "${LOOKUPS-}")
    for lookup in "${lookups[@]}"; do
        target=/lookups/${lookup%%=*}/${lookup##*/}
        mount_read_only "${lookup#*=}" "$target"
        options+=(--lookup "${lookup%%=*}=$target")
    done
}

options=()
read_options
enter_limits
take_slot
read -r used_mib _ < <(du -sm "$ledger")
((used_mib < LEDGER_MIB)) || refuse "your ledgers fill their $LEDGER_MIB MiB. Ask the operator to archive some."
# One hunt may not take it all, or its user could not come back to seal it.
hunt_bytes=$((LEDGER_MIB * 1024 * 1024 / 4))

mounts=(--mount "type=bind,src=$ledger,dst=/ledger")
mount_read_only "$DATASET" /data
[[ -z $INDEX ]] || mount_read_only "$INDEX" /index
mount_supplied

cd /
podman run -i --rm --init --pull never --network none --read-only --cap-drop ALL \
    --security-opt no-new-privileges --pids-limit 256 --memory 2560m --memory-swap 2560m \
    --mount type=volume,dst=/tmp --log-driver none \
    --label app=livefire-mcp --user "$UID:$(id -g)" --userns keep-id "${mounts[@]}" \
    --env CLAUDE_CODE_SESSION_ID "$IMAGE" --ledger-display-dir "$ledger" --max-ledger-bytes "$hunt_bytes" "${options[@]}" 9>&-
