#!/usr/bin/env bash
# Runs a ten-agent hunt in Codex, then verifies it and writes its report. Runs on macOS's bash 3.2.
set -euo pipefail

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

usage() {
    cat <<'USAGE'
Usage: codex-hunt.sh DIR [-- CODEX_OPTIONS...]

One lead and ten workers hunt in the dataset at DIR. Your Codex configuration is neither read nor
changed; only your login is used. What follows -- goes to `codex exec`, such as --model NAME.

  LIVEFIRE_ARM       mcp (default): the agents get the MCP server. cli: a shell and livefire-data
  LIVEFIRE_MCP_BIN   Run this livefire-mcp natively instead of the container
  LIVEFIRE_HUNT_DIR  Where the report, write-up and transcripts go (default: ./out/HUNT_ID)
  LIVEFIRE_HUNT_ID   The hunt's name (default: from the time)
  ENGINE, IMAGE      The container engine and image (default: docker or podman; livefire-mcp)
  CODEX_BIN          The Codex program (default: codex)

The server's other LIVEFIRE_* variables apply to either arm, such as LIVEFIRE_MAX_QUERIES,
LIVEFIRE_LABEL, LIVEFIRE_RULES and LIVEFIRE_LOOKUP.
USAGE
}

say() {
    printf '%s\n' "$*" >&2
}

fail() {
    say "codex-hunt: $*"
    exit 1
}

absolute() {
    (cd -- "$1" && pwd)
}

# Prints a string as TOML and Codex's rules write one.
quoted() {
    printf '"%s"' "$(printf %s "$1" | sed 's/[\\"]/\\&/g')"
}

# Sets `runtime`, and `planner`: the livefire-data that builds the index and the launch commands.
choose_programs() {
    if [[ -n ${LIVEFIRE_MCP_BIN-} ]]; then
        server=$(command -v "$LIVEFIRE_MCP_BIN") || fail "LIVEFIRE_MCP_BIN names no program: $LIVEFIRE_MCP_BIN"
        server=$(absolute "$(dirname "$server")")/${server##*/}
        runtime=native
    else
        for runtime in ${ENGINE:-docker podman} ''; do
            [[ -n $runtime ]] || fail "no container engine answers. Start Docker or Podman, or set LIVEFIRE_MCP_BIN."
            "$runtime" info >/dev/null 2>&1 && break
        done
        "$runtime" image inspect "$image" >/dev/null 2>&1 || fail "$runtime has no image $image. Run 'make image', or set IMAGE."
    fi
    local found
    for found in ${server:+"${server%/*}/livefire-data"} "$scripts/../livefire-data" \
        "$scripts/../target/release/livefire-data" "$(command -v livefire-data || true)"; do
        [[ -x $found ]] && planner=("$found") && return
    done
    [[ $runtime != native ]] || fail "livefire-data is neither beside $server nor on your PATH."
    planner=("$scripts/ask-image.sh" "$runtime")
    # The image is given our variables, but for the paths, which mean nothing in it.
    local name
    for name in LIVEFIRE_LABEL $(compgen -e LIVEFIRE_); do
        case $name in
            *_DIR | *_ROOT | *_CATALOGUE | *_RULES | *_LOOKUP) ;;
            *) planner+=(--env "$name") ;;
        esac
    done
    planner+=("$image")
}

# Adds the arm to the user's labels. Release 0.1.0 has no labels, budget or `agent` command.
label_arm() {
    local help label runner=("${planner[@]}")
    [[ $runtime == native ]] || runner=("$scripts/ask-image.sh" "$runtime" "$image")
    help=$("${runner[@]}" --help </dev/null) || fail "livefire-data does not start."
    if [[ $help != *--label* || $("${planner[@]}" --help </dev/null) != *--label* ]]; then
        [[ $arm == mcp && -z ${LIVEFIRE_MAX_QUERIES-}${LIVEFIRE_LABEL-} ]] ||
            fail "the image or livefire-data is too old for a budget, labels or the CLI arm. Update it."
        say "The image or livefire-data is too old for labels, so this hunt has no arm label."
        return
    fi
    while IFS= read -r label; do
        [[ $label != arm=* || $label == "arm=$arm" ]] ||
            fail "LIVEFIRE_LABEL has $label, but this hunt gets arm=$arm from LIVEFIRE_ARM. Use another key."
    done <<<"${LIVEFIRE_LABEL-}"
    # A hunt that began without the label cannot get it, and may go on as it always could.
    local ledger=$ledger_dir/$hunt_id.jsonl
    [[ $arm == cli || ! -s $ledger || $(head -n 1 "$ledger") == *'"arm":'* ]] || return 0
    export LIVEFIRE_LABEL="${LIVEFIRE_LABEL-}"$'\n'"arm=$arm"
}

# Adds the rules and the lookups to `paths`. The image does not know our directory.
add_supplied() {
    local lookup
    from_root() { [[ $1 == /* ]] && printf %s "$1" || printf %s "$PWD/$1"; }
    [[ -z ${LIVEFIRE_RULES-} ]] || paths+=(--rules "$(from_root "$LIVEFIRE_RULES")")
    while IFS= read -r lookup; do
        [[ -n $lookup ]] || continue
        [[ $lookup == ?*=?* ]] || fail "each line of LIVEFIRE_LOOKUP needs a name and a file, as in iocs=indicators.txt."
        paths+=(--lookup "${lookup%%=*}=$(from_root "${lookup#*=}")")
    done <<<"${LIVEFIRE_LOOKUP-}"
}

# Does in a container what a local livefire-data does as it plans: it checks the rules and the
# lookups, and runs the rules once for all eleven servers. Their hits are kept with an index.
prepare_in_image() {
    local said
    if [[ -n ${LIVEFIRE_RULES-}${LIVEFIRE_LOOKUP-} ]]; then
        said=$("${cli[@]}" schema </dev/null) || fail "cannot prepare the hunt: $said"
    fi
    if [[ -n ${LIVEFIRE_RULES-} ]]; then
        said=$("${cli[@]}" index --index-dir index </dev/null) || fail "cannot run the rules: $said"
        paths+=(--index-dir "$out/index")
    else
        say "There is no local livefire-data to build the index with, so queries will be slower."
    fi
}

# Prints the shell words for `codex` (its settings) or `cli` (livefire-data's command).
launch_words() {
    local words
    words=$("${planner[@]}" launch-command "$@" --shell --runtime "$runtime" --image "$image" \
        "${paths[@]}" --hunt-id "$hunt_id") ||
        fail "cannot prepare the hunt: $words"
    printf '%s' "$words"
}

# Codex reads more than config.toml from its home, such as AGENTS.md, so it gets an empty one.
# The link lets it use and refresh the user's login.
make_codex_home() {
    local login=${CODEX_HOME:-$HOME/.codex}/auth.json
    mkdir -m 700 "$out/codex"
    mkdir "$out/codex/empty"
    trap 'rm -f "$out/codex/auth.json"' EXIT
    if [[ -f $login ]]; then
        ln -s "$(absolute "${login%/*}")/auth.json" "$out/codex/auth.json"
    elif [[ -z ${CODEX_API_KEY-} ]]; then
        say "There is no login in $login. If Codex asks for one, set CODEX_API_KEY, or run:"
        say "  codex login -c cli_auth_credentials_store=file"
    fi
}

# Sets Codex's `arm_settings`, the prompt's `interface` paragraph, and the notice's `limits`.
prepare_mcp_arm() {
    arm_settings=(--ignore-rules -c 'sandbox_mode="read-only"' -c features.shell_tool=false "${server_settings[@]}")
    [[ -z $server ]] || arm_settings+=(-c "mcp_servers.livefire.command=$(quoted "$server")")
    interface='' limits='The server keeps workers from sealing.'
}

run_codex() {
    local setting feature settings=()
    for setting in 'web_search="disabled"' project_doc_max_bytes=0 \
        skills.include_instructions=false skills.bundled.enabled=false analytics.enabled=false \
        tools.experimental_request_user_input.enabled=false agents.max_threads=10 agents.max_depth=1; do
        settings+=(-c "$setting")
    done
    for feature in apps plugins hooks view_image image_generation goals sleep_tool; do
        settings+=(-c "features.$feature=false")
    done
    # The model quotes logs, so control characters are kept from the terminal.
    CODEX_HOME=$out/codex "$codex" exec --ignore-user-config --strict-config \
        --skip-git-repo-check --color never --cd "$out/codex/empty" --output-last-message "$out/write-up.md" \
        "${arm_settings[@]}" "${settings[@]}" "$@" - <"$out/codex/prompt.md" 2>&1 |
        LC_ALL=C tr -d '\000-\010\013-\037\177' | LC_ALL=C sed $'s/\xc2[\x80-\x9f]//g' >&2
}

# Prints the command's document into FILE, and fails as the command does.
review() {
    (cd "$out" && "${cli[@]}" "${@:2}" --hunt-id "$hunt_id" </dev/null >"$1")
}

case ${1-} in
    -h | --help) usage && exit ;;
    '' | -*) usage >&2 && exit 2 ;;
esac
[[ -d $1 ]] || fail "$1 is not a directory. Name the dataset's directory."
dataset=$(absolute "$1")
shift
[[ ${1-} != -- ]] || shift
arm=${LIVEFIRE_ARM:-mcp}
[[ $arm == mcp || $arm == cli ]] || fail "LIVEFIRE_ARM is $arm. Set it to mcp or cli."
# shellcheck source=scripts/codex-hunt-cli.sh
[[ $arm == mcp ]] || source "$scripts/codex-hunt-cli.sh"
codex=$(command -v "${CODEX_BIN:-codex}") || fail "Codex is not installed. Install it, or set CODEX_BIN."
codex=$(absolute "$(dirname "$codex")")/${codex##*/}
image=${IMAGE:-livefire-mcp} server='' server_settings=() cli=()
choose_programs

hunt_id=${LIVEFIRE_HUNT_ID:-hunt-$(date -u +%Y%m%d-%H%M%S)-$$}
ledger_dir=${LIVEFIRE_LEDGER_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/livefire-mcp/hunts}
out=${LIVEFIRE_HUNT_DIR:-out/$hunt_id}
[[ ! -e $out/codex ]] || fail "$out already holds a hunt. Choose another LIVEFIRE_HUNT_DIR."
(umask 077 && mkdir -p -- "$ledger_dir" "$out")
ledger_dir=$(absolute "$ledger_dir")
out=$(absolute "$out")
label_arm
paths=(--output-root "$dataset" --ledger-dir "$ledger_dir")
add_supplied
words=$(launch_words cli --no-index --out-dir "$out")
eval "cli=($words)"
# A hunt that began with another budget or arm would refuse every call, so that is found out first.
if [[ -f $ledger_dir/$hunt_id.jsonl ]]; then
    said=$("${cli[@]}" info </dev/null) || fail "cannot continue $hunt_id: $said"
fi
[[ ${planner[0]} != */ask-image.sh ]] || prepare_in_image
words=$(launch_words codex)
eval "server_settings=($words)"
make_codex_home
if [[ $arm == cli ]]; then prepare_cli_arm; else prepare_mcp_arm; fi
{ cat "$scripts/ten-agent-hunt.md" && printf %s "$interface"; } >"$out/codex/prompt.md"

cat >&2 <<NOTICE

Cost: eleven agents will each run many queries. That can use millions of tokens, and the log text
that they read goes to your model provider. Press Ctrl-C to stop.

Codex enforces the limit of ten workers at a time. It does not enforce that they are the lead's
direct workers or that there are ten, nor the scopes: only the prompt asks for those. It also
still offers its JavaScript \`exec\` tool, which cannot write.

$limits

NOTICE
status=0
run_codex "$@" || { status=$? && say "Codex ended with status $status. Reviewing what it recorded."; }

[[ -f $ledger_dir/$hunt_id.jsonl ]] || fail "no agent reached the hunt, so there is nothing to review."
if review verify.json verify --all; then
    say "Verified: the chain holds, and no query's replay differs ($out/verify.json)."
else
    status=1 && say "NOT verified: see $out/verify.json."
fi
review info.json info || true
if ! grep -q '"ledger_state":"sealed"' "$out/info.json"; then
    status=1 && say "NOT sealed: the lead did not call finalize_flags."
fi
review report.json report --out report.html || fail "cannot write the report: $(cat "$out/report.json")"
rm "$out/report.json" "$out/info.json"
echo "Ledger:   $ledger_dir/$hunt_id.jsonl"
[[ ! -s $out/write-up.md ]] || echo "Write-up: $out/write-up.md"
echo "Report:   $out/report.html"
exit "$status"
