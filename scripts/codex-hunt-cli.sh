# shellcheck shell=bash disable=SC2154
# The CLI arm of codex-hunt.sh, which sources this file and sets the variables that it reads.
#
# The model's commands run in Codex's sandbox, where the hunt is out of reach. A rule lets one
# command out: `livefire-data`, a wrapper that starts the launcher, which holds the real command.

interface_paragraph() {
    cat <<'PROMPT'

## The tools are commands

Give this paragraph to each worker, word for word. Each tool is a shell command of `livefire-data`:
run `livefire-data --help` first. Run it alone, with literal arguments: it does not work with a
here-document, a redirection, a variable or a pipe into another command. Put SQL and JSON in single
quotes, and write a single quote within them as `'"'"'`. Send JSON like this:
`printf '%s' '{"key": "value"}' | livefire-data submit-flag`.
PROMPT
}

# Only commands outside the sandbox can read this file, so the model does not see the labels.
write_launcher() {
    local name words kept='' options=(--client-limits)
    # The MCP arm's servers decide whether digests are reused, and which variables an engine needs.
    [[ ${server_settings[*]} != *'"--reuse-digests"'* ]] || options+=(--reuse-digests)
    for name in HOME PATH USER LOGNAME TMPDIR \
        $(printf '%s\n' "${server_settings[@]}" | sed -n 's/^mcp_servers\.livefire\.env_vars=//p' | tr -c 'A-Z_' ' '); do
        [[ -z ${!name-} ]] || kept+=$(printf ' %q' "$name=${!name}")
    done
    words=$(launch_words cli "${options[@]}")
    cat >"$launcher" <<LAUNCHER
# Codex gives the lead a thread whose id is the session's, and each worker another.
role=
[[ \${CODEX_THREAD_ID-} == "\${CODEX_SESSION_ID-}" ]] || role=--role=worker
# The shell is there because env would take a program with = in its path for a variable.
cd / && exec env -i$kept /bin/sh -c 'exec "\$@"' sh $words \$role agent -- "\$@"
LAUNCHER
}

write_wrapper() {
    {
        printf '#!/bin/bash\nlauncher=%q\n' "$launcher"
        cat <<'WRAPPER'
[[ ! -r $launcher ]] || exec /bin/bash "$launcher" "$@"
cat >&2 <<'HINT'
Nothing was run: written this way, the command stays in the sandbox, away from the hunt.
Leave out any here-document, redirection, variable, backslash-quote or other command.
Put SQL and JSON in single quotes, and write a single quote within them as '"'"'.
Send JSON like this: printf '%s' '{"key": "value"}' | livefire-data submit-flag
HINT
exit 2
WRAPPER
    } >"$wrapper"
    chmod +x "$wrapper"
}

# A line leaves the sandbox only if all its words are literal and a rule allows each of its commands.
# A rule also matches any other program of the same name, unless host_executable lists the paths.
write_rules() {
    mkdir "$out/codex/rules"
    cat >"$out/codex/rules/hunt.rules" <<RULES
prefix_rule(pattern = ["livefire-data"], decision = "allow")
prefix_rule(pattern = ["printf", ["%s", "%s\\\\n"]], decision = "allow")
prefix_rule(pattern = ["echo"], decision = "allow")
host_executable(name = "livefire-data", paths = [$(quoted "$wrapper")])
host_executable(name = "printf", paths = [])
host_executable(name = "echo", paths = [])
RULES
}

codex_sandbox() {
    (cd "$out/codex/empty" && CODEX_HOME=$out/codex "$codex" sandbox "$@" </dev/null)
}

# The profile lists what may be read. It has no `deny`, as Codex would then let no command out.
choose_shell_settings() {
    local path helper variables readable='":minimal"="read"'
    # On Linux, Codex runs its own program inside the sandbox, and $codex may be a script that starts it.
    helper=$(codex_sandbox -- readlink /proc/1/exe 2>/dev/null) || helper=$codex
    for path in "$helper" "${wrapper%/*}" "$out/codex/empty"; do
        readable+=",$(quoted "$path")=\"read\""
    done
    # With this HOME, and no login shell or snapshot, none of the user's start-up files is run.
    variables="PATH=$(quoted "${wrapper%/*}:/usr/bin:/bin"),HOME=$(quoted "$out/codex/empty")"
    arm_settings=(-c 'default_permissions="hunt"' -c "permissions.hunt.filesystem={$readable}"
        -c permissions.hunt.network.enabled=false -c 'approval_policy="never"'
        -c allow_login_shell=false -c features.shell_snapshot=false -c 'project_root_markers=[]'
        -c "shell_environment_policy={inherit=\"none\",set={$variables}}")
}

check_sandbox() {
    local said private=("$launcher" "$out/codex/auth.json")
    private+=("$(find -H "$dataset" -name '*.parquet' -print -quit)")
    # shellcheck disable=SC2016
    said=$(codex_sandbox "${arm_settings[@]}" -- /bin/sh -c \
        'for file; do [ ! -r "$file" ] || { echo "It can read $file. Keep that elsewhere."; exit 1; }; done' \
        sh "${private[@]}" 2>&1) && return
    # Nothing has hunted, so the directory is left free for another try.
    rm -r "$out/codex"
    fail "the CLI arm needs Codex's sandbox, which does not start here or does not hide the hunt: $said"
}

# Sets `arm_settings`, `interface` and `limits`, as prepare_mcp_arm does.
prepare_cli_arm() {
    local launcher=$out/codex/launcher wrapper=$out/codex/bin/livefire-data
    [[ $wrapper != *:* ]] || fail "PATH cannot hold $out, which has a colon. Choose another LIVEFIRE_HUNT_DIR."
    mkdir "${wrapper%/*}"
    write_launcher
    write_wrapper
    write_rules
    choose_shell_settings
    check_sandbox
    # shellcheck disable=SC2034
    interface=$(interface_paragraph) limits="Only livefire-data leaves Codex's sandbox, with any echo or printf of plain text. Other commands
have no network and change no file, but can read the system's directories, such as /usr and /etc:
keep no answer key or ledger there. Workers cannot seal. The ledger does not say which agent ran
a query, or with which model."
}
