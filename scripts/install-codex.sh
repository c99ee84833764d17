#!/usr/bin/env bash
# Installs a release of livefire-mcp and registers it with Codex.
#
# All work is in functions, and the last line calls them: piped into bash, half a download does
# nothing. It runs on macOS's bash 3.2.
set -euo pipefail

# scripts/dist.sh fills this in for a release.
DEFAULT_REPO=''
PROGRAMS=(livefire-mcp livefire-data)

usage() {
    cat <<'USAGE'
Usage: install-codex.sh --output-root DIR [OPTIONS]

Downloads a release with the GitHub CLI (gh), checks it, installs both programs, validates the
dataset and registers the server with Codex. If a step fails, nothing is changed.

  --output-root DIR   The open-bots output directory, or an imported dataset
  --rules DIR         Sigma rules for the server
  --lookup NAME=FILE  A CSV or a list for the server; repeatable
  --version V         The release (default: the latest)
  --install-dir DIR   Where the programs go (default: ~/.local/bin)
  --name NAME         The server's name in Codex (default: livefire)
  --repo OWNER/REPO   Where the releases are
  --runtime R         native (default), or docker or podman to run the server in its container
  --image IMAGE       For docker and podman (default: a local livefire-mcp of this version, or
                      else the release's image, which is pulled now)
USAGE
}

say() {
    printf '%s\n' "$*" >&2
}

fail() {
    say "install-codex: $*"
    exit 1
}

wrong_usage() {
    say "install-codex: $*"
    usage >&2
    exit 2
}

read_options() {
    output_root='' version='' install_dir=$HOME/.local/bin name=livefire
    repo=$DEFAULT_REPO runtime=native image='' supplied=()
    while (($#)); do
        case $1 in
            -h | --help) usage && exit ;;
            --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
        esac
        case $1 in
            --output-root) output_root=${2-} ;;
            --rules | --lookup) supplied+=("$1=${2-}") ;;
            --version) version=${2-} ;;
            --install-dir) install_dir=${2-} ;;
            --name) name=${2-} ;;
            --repo) repo=${2-} ;;
            --runtime) runtime=${2-} ;;
            --image) image=${2-} ;;
            *) wrong_usage "unknown option: $1" ;;
        esac
        [[ -n ${2-} ]] || wrong_usage "$1 needs a value"
        shift 2
    done
    [[ -n $output_root ]] || wrong_usage "--output-root is required"
    [[ $runtime =~ ^(native|docker|podman)$ ]] || wrong_usage "--runtime is native, docker or podman"
}

choose_target() {
    local system machine
    case $(uname -s) in
        Linux) system=unknown-linux-gnu ;;
        Darwin) system=apple-darwin ;;
        MINGW* | MSYS* | CYGWIN* | Windows*) fail "on Windows, run this inside WSL (wsl --install), with Codex there too." ;;
        *) fail "there is no release for $(uname -s). Use Linux or macOS." ;;
    esac
    case $(uname -m) in
        x86_64 | amd64) machine=x86_64 ;;
        arm64 | aarch64) machine=aarch64 ;;
        *) fail "there is no release for $(uname -m). Build from source with cargo install." ;;
    esac
    target=$machine-$system
}

download() {
    [[ -n $repo ]] || wrong_usage "this copy is not from a release, so it needs --repo OWNER/REPO"
    command -v gh >/dev/null || fail "the GitHub CLI is missing. Install gh, then run: gh auth login"
    local tag=
    [[ -z $version || $version == latest ]] || tag=v${version#v}
    say "Downloading ${tag:-the latest release} of $repo for $target"
    gh release download ${tag:+"$tag"} --repo "$repo" --dir "$work/download" \
        --pattern "livefire-mcp-*-$target.tar.gz" --pattern SHA256SUMS ||
        fail "the download failed. Check the version, and that 'gh auth status' shows access to $repo."
    local archives=("$work"/download/livefire-mcp-*-"$target".tar.gz)
    [[ ${#archives[@]} == 1 && -f ${archives[0]} ]] || fail "the release has no single archive for $target. Choose another with --version."
    archive=${archives[0]}
}

check_archive() {
    local expected found checksum=(sha256sum)
    command -v sha256sum >/dev/null || checksum=(shasum -a 256)
    [[ -f $work/download/SHA256SUMS ]] || fail "the release has no SHA256SUMS checksum file. Choose another with --version."
    expected=$(awk -v name="${archive##*/}" '$2 == name || $2 == "*" name { print $1 }' "$work/download/SHA256SUMS")
    found=$("${checksum[@]}" <"$archive")
    [[ ${found%% *} == "$expected" ]] ||
        fail "the archive's SHA-256 checksum is ${found%% *}, but the release lists ${expected:-none}. Try the download again."
}

# The new programs wait inside the install directory, where they may run and a rename is atomic.
unpack() {
    mkdir -p "$install_dir" "$work/unpacked"
    install_dir=$(cd "$install_dir" && pwd)
    staging=$(mktemp -d "$install_dir/.livefire-install.XXXXXX")
    mkdir "$staging/new" "$staging/old"
    tar -xzf "$archive" -C "$work/unpacked" --strip-components 1 || fail "the archive does not unpack. Choose another with --version."
    local program
    for program in "${PROGRAMS[@]}"; do
        [[ ! -d $install_dir/$program ]] || fail "$install_dir/$program is a directory. Move it, or choose another --install-dir."
        install -m 755 "$work/unpacked/$program" "$staging/new/"
        "$staging/new/$program" --version >/dev/null || fail "$program does not run here. Build from source with cargo install."
    done
    version=$("$staging/new/livefire-data" --version)
    version=${version##* }
}

validate_dataset() {
    say "Validating $output_root"
    "$staging/new/livefire-data" --output-root "$output_root" info >"$work/info.json" || {
        cat "$work/info.json" >&2
        fail "the dataset does not bind, so nothing was installed."
    }
}

choose_image() {
    [[ $runtime != native && -z $image ]] || return 0
    "$runtime" info >/dev/null 2>&1 || fail "$runtime does not answer. Start it, or use --runtime native."
    local label='{{index .Config.Labels "org.opencontainers.image.version"}}'
    image=livefire-mcp
    [[ $("$runtime" image inspect --format "$label" "$image" 2>/dev/null) != "$version" ]] || return 0
    image=ghcr.io/$(printf %s "$repo" | tr '[:upper:]' '[:lower:]'):$version
    "$runtime" image inspect "$image" >/dev/null 2>&1 || "$runtime" pull "$image" >&2 ||
        fail "cannot pull $image. For a private release, run '$runtime login ghcr.io' first."
}

swap_in() {
    local program
    for program in "${PROGRAMS[@]}"; do
        if [[ -e $install_dir/$program || -L $install_dir/$program ]]; then
            cp -pP "$install_dir/$program" "$staging/old/"
        fi
        replaced="$replaced $program"
        mv -f "$staging/new/$program" "$install_dir/"
    done
}

# `register` restores Codex's configuration itself; this restores the programs.
clean_up() {
    local program
    for program in $replaced; do
        if [[ -e $staging/old/$program || -L $staging/old/$program ]]; then
            mv -f "$staging/old/$program" "$install_dir/"
        else
            rm -f "$install_dir/$program"
        fi
    done
    rm -rf "$work" ${staging:+"$staging"}
}

main() {
    read_options "$@"
    choose_target
    work=$(mktemp -d) staging='' replaced=''
    trap clean_up EXIT
    trap 'exit 130' INT TERM HUP
    download
    check_archive
    unpack
    validate_dataset
    choose_image
    swap_in
    "$install_dir/livefire-data" register codex --runtime "$runtime" --output-root "$output_root" \
        --name "$name" ${image:+--image "$image"} ${supplied[@]+"${supplied[@]}"} ||
        fail "the registration failed, so the earlier programs and configuration are back."
    replaced=''
    say "Installed livefire-mcp $version in $install_dir"
    [[ :$PATH: == *:"$install_dir":* ]] || say "Add $install_dir to your PATH to run livefire-data."
}

main "$@" </dev/null
