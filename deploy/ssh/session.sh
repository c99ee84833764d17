#!/bin/bash
# The forced command and the login shell of every lab account: one rootless container for each
# connection. lab.sh installs it beside lab.conf. Standard output is the MCP stream, or the one
# document that was asked for.
set -euo pipefail
# A login may bring another account's XDG_*, proxy or engine settings, from /etc/environment.
# shellcheck disable=SC2046
export -n $(compgen -e)
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin LC_ALL=C CLAUDE_CODE_SESSION_ID

lab=${BASH_SOURCE[0]%/*}
# shellcheck source=/dev/null
source "$lab/lab.conf"
account=$(id -un)
export HOME=$lab/users/$account XDG_RUNTIME_DIR=/run/user/$UID

USAGE="This account serves MCP, and otherwise runs only these:
  datasets
  hunts  [--dataset NAME]
  report [--dataset NAME] (--hunt-id NAME | --latest) [--format FORMAT] >FILE
  bundle [--dataset NAME] (--hunt-id NAME | --latest) >FILE.tar"

refuse() {
    echo "livefire lab: $*" >&2
    exit 1
}

# What the client sends is never run. It may only choose among options that bind nobody else.
read_request() {
    local words pattern name='^[A-Za-z0-9][A-Za-z0-9._-]*$'
    read -r -a words -d '' <<<"${SSH_ORIGINAL_COMMAND:-livefire-mcp}" || true
    set -- "${words[@]}"
    [[ ${1-} =~ ^(livefire-mcp|datasets|hunts|report|bundle)$ ]] || refuse "there is no shell. $USAGE"
    request=$1
    shift
    while (($#)); do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        case $request:$1 in
            livefire-mcp:--no-aids | livefire-mcp:--soft-errors | livefire-mcp:--brief-replies | report:--latest | bundle:--latest)
                options+=("$1") && shift && continue
                ;;
            livefire-mcp:--max-rows | livefire-mcp:--max-output-bytes | livefire-mcp:--max-cell-bytes | \
                livefire-mcp:--query-timeout-seconds | livefire-mcp:--max-queries) pattern='^[0-9]{1,9}$' ;;
            livefire-mcp:--hunt-id | livefire-mcp:--hunt-sharing | livefire-mcp:--role | \
                report:--hunt-id | report:--format | bundle:--hunt-id | *:--dataset) pattern=$name ;;
            livefire-mcp:--label)
                # `register` quotes a label for a shell.
                pattern='^[A-Za-z0-9][A-Za-z0-9._-]*=[A-Za-z0-9._:/@+-]+$'
                ((${#} < 2)) || set -- "$1" "${2//\'/}" "${@:3}"
                ;;
            livefire-mcp:*) refuse "${1@Q} is not yours to choose here. No value, not even a label's, may hold a space." ;;
            *) refuse "$request has no such option. $USAGE" ;;
        esac
        [[ ${2-} =~ $pattern ]] || refuse "$1 has no valid value."
        if [[ $1 == --dataset ]]; then dataset=$2; else options+=("$1" "$2"); fi
        shift 2
    done
}

granted_datasets() {
    [[ ! -d $lab/grants/$account ]] || ls "$lab/grants/$account"
}

# The answer is the same for a dataset that is somebody else's as for one that does not exist.
choose_dataset() {
    local granted
    granted=$(granted_datasets)
    [[ $granted ]] || refuse "no dataset is granted to you. Ask the operator."
    grep -qxF -- "$dataset" <<<"$granted" ||
        refuse "you have no dataset named $dataset. Give --dataset one of yours: ${granted//$'\n'/, }."
    ledger=$HOME/ledger
    [[ $dataset != default ]] || return 0
    # shellcheck source=/dev/null
    source "$lab/datasets/$dataset.conf"
    ledger=$ledger/datasets/$dataset
    mkdir -p "$ledger"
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
    [[ -e $1 ]] || refuse "$1 is gone, or you cannot read it. Ask the operator."
    flags+=(--mount "type=bind,\"src=${1//\"/\"\"}\",\"dst=${2//\"/\"\"}\",readonly")
}

# Also spells, in `on_host`, the operator's command for the same files.
mount_dataset() {
    local lookup lookups target
    on_host=(livefire-data --output-root "$DATASET" --ledger-dir "$ledger")
    mount_read_only "$DATASET" /data
    [[ -z $INDEX ]] || mount_read_only "$INDEX" /index
    # A file keeps its name, which says how to read it.
    if [[ $RULES ]]; then
        target=/rules/${RULES##*/}
        mount_read_only "$RULES" "$target"
        options+=(--rules "$target") on_host+=(--rules "$RULES")
    fi
    readarray -t lookups < <(printf %s "${LOOKUPS-}")
    for lookup in "${lookups[@]}"; do
        target=/lookups/${lookup%%=*}/${lookup##*/}
        mount_read_only "${lookup#*=}" "$target"
        options+=(--lookup "${lookup%%=*}=$target") on_host+=(--lookup "$lookup")
    done
}

# lab.sh finds a dataset's containers by their label, to end them with the grant. A container that
# is still starting cannot be found, so the lock on descriptor 8 tells lab.sh to look again.
run_container() {
    local grant=$lab/grants/$account/$dataset
    { exec 8<"$grant" && flock --shared 8 && [[ -e $grant ]]; } 2>/dev/null ||
        refuse "$dataset was just taken from you. Ask the operator."
    podman run -i --rm --init --pull never --network none --read-only --cap-drop ALL \
        --security-opt no-new-privileges --pids-limit 256 --memory 2560m --memory-swap 2560m \
        --mount type=volume,dst=/tmp --log-driver none --label app=livefire-mcp \
        --label "dataset=$dataset" --user "$UID:$(id -g)" --userns keep-id "${flags[@]}" \
        "$IMAGE" "$@" --ledger-display-dir "$ledger" "${options[@]}" 8<&- 9>&-
}

serve() {
    local used_mib
    take_slot
    read -r used_mib _ < <(du -sm "$HOME/ledger")
    ((used_mib < LEDGER_MIB)) || refuse "your ledgers fill their $LEDGER_MIB MiB. Ask the operator to archive some."
    flags+=(--mount "type=bind,src=$ledger,dst=/ledger" --env CLAUDE_CODE_SESSION_ID)
    # One hunt may not take it all, or its user could not come back to seal it.
    run_container --max-ledger-bytes $((LEDGER_MIB * 1024 * 1024 / 4))
}

# These need no slot, so they work while agents hunt. One at a time bounds the disk that they take.
fetch() {
    local out=$HOME/out status=0
    exec 9>"$XDG_RUNTIME_DIR/livefire-fetch" </dev/null
    flock --wait 30 9 || refuse "another list, report or bundle of yours is under way. Let it end first."
    rm -rf "$out"
    mkdir "$out"
    trap 'rm -rf "$HOME/out"' EXIT
    mount_read_only "$ledger" /ledger
    flags+=(--mount "type=bind,src=$out,dst=/out" --entrypoint /usr/local/bin/livefire-data)
    flags+=(--env "LIVEFIRE_CLI_COMMAND=${on_host[*]@Q}")
    case $request in
        hunts) run_container hunts || status=$? ;;
        report) run_container report --out report.html >&2 || status=$? ;;
        bundle) run_container bundle --out bundle >&2 || status=$? ;;
    esac
    exec 8<&-
    ((status == 0)) || echo "livefire lab: if that needs other files or options, ask the operator. \`hunts\` lists your hunts." >&2
    # The report of a broken ledger is written, and fails.
    [[ ! -f $out/report.html ]] || cat "$out/report.html"
    [[ ! -d $out/bundle ]] || tar -c --owner=0 --group=0 --numeric-owner -C "$out" bundle
    return "$status"
}

dataset=default flags=() options=()
read_request
if [[ $request == datasets ]]; then
    granted_datasets
    exit
fi
choose_dataset
enter_limits
mount_dataset
cd /
if [[ $request == livefire-mcp ]]; then serve; else fetch; fi
