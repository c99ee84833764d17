# shellcheck shell=bash disable=SC2154
# The part of lab.sh that keeps datasets and grants. The default dataset is in lab.conf, and each
# other one in datasets/NAME.conf. An empty file grants/USER/NAME grants one.

DATASET_SETTINGS=(DATASET INDEX RULES LOOKUPS)

# Prints the absolute path of a dataset's part. Unless the third word is --physical, a link keeps
# its name, which says how to read it.
supplied_path() {
    [[ -e $2 && $2 != *$'\n'* ]] || fail "$1 has to name something that exists, with no line break: $2"
    realpath -e "${3:---no-symlinks}" -- "$2"
}

# Has livefire-data read the rules and the lookups, as it would to register a container.
check_supplied() {
    [[ $RULES$LOOKUPS ]] || return 0
    local refusal
    if [[ -z $livefire_data ]]; then
        echo "The rules and lookups were not checked, as livefire-data is not on your PATH." >&2
    elif ! refusal=$(env -i HOME=/root LIVEFIRE_RULES="$RULES" LIVEFIRE_LOOKUP="$LOOKUPS" "$livefire_data" \
        register codex --print --runtime podman --demo 2>&1 </dev/null); then
        fail "the rules or the lookups cannot be used: $refusal"
    fi
    [[ -z $RULES || ($INDEX && -d $INDEX/detections) ]] ||
        echo "Each connection will run the rules again, unless --index-dir is from \`livefire-data index --rules\`." >&2
}

check_dataset() {
    [[ -f $DATASET/manifests/parquet.json ]] || fail "--output-root has to name the directory that holds manifests/ and parquet/."
    check_supplied
}

# Takes the dataset, rules and lookups as they were, and where each user keeps its ledgers.
warn_of_earlier_hunts() {
    [[ $1 != "$DATASET:$RULES:$LOOKUPS" ]] && compgen -G "$lab/users/*/$2/*.jsonl" >/dev/null || return 0
    echo "Its earlier hunts can be replayed and bundled only with the files that they had. Keep those." >&2
}

check_readable() {
    local path lookups
    readarray -t lookups < <(printf %s "$LOOKUPS")
    for path in ${DATASET:+"$DATASET"} ${INDEX:+"$INDEX"} ${RULES:+"$RULES"} "${lookups[@]#*=}"; do
        [[ $(as_user "$1" find -H "$path" ! -readable -print -quit 2>&1) == "" ]] ||
            fail "$1 cannot read all of $path. Allow it, and repeat this command: setfacl -R -m u:$1:rX allows only them, and chmod -R a+rX everyone."
    done
}

# An earlier release's session.sh does not look at grants.
require_grants() {
    [[ -d $lab/datasets ]] || fail "this lab is of an earlier release. Run lab.sh setup, with no option, first."
}

# Puts a named dataset's settings in the place of the default one's. A new one has none.
load_dataset() {
    [[ $1 != default ]] || fail "the default dataset is every user's. Change it with lab.sh setup."
    [[ $1 =~ $NAME_PATTERN ]] || fail "a dataset's name is lower-case letters, digits, - and _, and starts with a letter."
    require_grants
    DATASET='' INDEX='' RULES='' LOOKUPS=''
    # shellcheck source=/dev/null
    [[ ! -f $lab/datasets/$1.conf ]] || source "$lab/datasets/$1.conf"
}

require_dataset() {
    load_dataset "$1"
    [[ $DATASET ]] || fail "there is no dataset $1. lab.sh list shows them."
}

users_of() {
    local account
    for account in $(accounts); do
        [[ ! -e $lab/grants/$account/$1 ]] || echo "$account"
    done
}

dataset() {
    local name=$1 account before
    load_dataset "$name"
    before=$DATASET:$RULES:$LOOKUPS
    read_options dataset "${@:2}"
    check_dataset
    for account in $(users_of "$name"); do check_readable "$account"; done
    save_settings "$lab/datasets/$name.conf" "${DATASET_SETTINGS[@]}"
    if [[ $before == :: ]]; then
        echo "The dataset $name is set up. Give it to users with: lab.sh grant $name USER..."
    else
        echo "The dataset $name is changed, for new connections."
    fi
    warn_of_earlier_hunts "$before" "ledger/datasets/$name"
}

grant() {
    local name=$1 account
    require_dataset "$name"
    for account in "${@:2}"; do
        require_user "$account"
        check_readable "$account"
    done
    for account in "${@:2}"; do
        begin_grant "$name" "$account"
        echo "$account can now run: livefire-data register codex --host $account@$(hostname) --dataset $name --name $name"
    done
}

begin_grant() {
    install -d -m 750 -g "$2" "$lab/grants/$2"
    touch "$lab/grants/$2/$1"
}

# A container with no dataset label was started by an earlier release, and serves the default dataset.
end_containers() {
    local ids id_if_served='{{if eq (or (index .Labels "dataset") "default") "'$1'"}}{{.ID}}{{end}}'
    ids=$(as_user "$2" podman ps --all --filter label=app=livefire-mcp --format "$id_if_served")
    # shellcheck disable=SC2086 # Each id is one word.
    [[ -z $ids ]] || as_user "$2" podman rm --force --ignore --time 1 $ids >/dev/null
}

# Each session locks its grant from before its container starts. A client that has stopped reading
# can keep that lock after the container has gone, so the wait has an end.
end_grant() {
    local grant=$lab/grants/$2/$1 attempt
    # An interrupted revoke leaves containers but no grant. Nobody locks lab.conf, so this looks once.
    if [[ -e $grant ]]; then exec 8<"$grant"; else exec 8<"$lab/lab.conf"; fi
    rm -f "$grant"
    for ((attempt = 0; attempt < 60; attempt++)); do
        end_containers "$1" "$2" 8<&-
        flock --wait 1 8 && break
    done
    exec 8<&-
}

revoke() {
    local name=$1 account outcome
    require_dataset "$name"
    for account in "${@:2}"; do require_user "$account"; done
    for account in "${@:2}"; do
        outcome="no longer has $name. Their ledgers are kept."
        [[ -e $lab/grants/$account/$name ]] || outcome="did not have $name. lab.sh list shows who does."
        end_grant "$name" "$account"
        echo "$account $outcome"
    done
}

remove_dataset() {
    local users account home
    readarray -t users < <(users_of "$1")
    revoke "$1" "${users[@]}"
    # The name may be used again, for other logs.
    for account in $(accounts); do
        home=$lab/users/$account
        # Root follows no path that the user's containers can write.
        [[ ! -d $home/ledger/datasets/$1 ]] || as_user "$account" mv --no-target-directory "$home/ledger/datasets/$1" "$home/removed-$1"
        [[ -d $home/removed-$1 ]] || continue
        archive_ledgers "$home/removed-$1" "$account.$1"
        echo "$account's ledgers of $1 are in $kept."
    done
    rm "$lab/datasets/$1.conf"
    echo "The dataset $1 is no longer served. Its files are untouched."
}

list() {
    local file name
    require_grants
    echo "Users: $(accounts | xargs)"
    [[ -z $DATASET ]] || echo "default ($DATASET): $(users_of default | xargs)"
    for file in "$lab"/datasets/*.conf; do
        [[ -f $file ]] || continue
        name=$(basename "$file" .conf)
        load_dataset "$name"
        echo "$name ($DATASET): $(users_of "$name" | xargs)"
    done
}
