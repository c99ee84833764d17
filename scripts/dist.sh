#!/usr/bin/env bash
# Builds this platform's release into DIR (default: dist): an archive, its SBOM, the installer,
# server.json and their checksums. RELEASE_REPO=OWNER/REPO is the repository that the last two name.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
mkdir -p "${1:-$root/dist}"
dist=$(cd "${1:-$root/dist}" && pwd)
cd "$root"

repo=${RELEASE_REPO-}
if [[ -n $repo && ! $repo =~ ^[A-Za-z0-9._-]+/[A-Za-z0-9._-]+$ ]]; then
    echo "dist: RELEASE_REPO must be OWNER/REPO, not '$repo'." >&2
    exit 2
fi
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
target=$(rustc --print=host-tuple)
name=livefire-mcp-$version-$target
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
stage=$work/$name
mkdir -p "$stage/completions" "$stage/scripts"

if [[ $target == *-linux-* ]]; then
    scripts/build-static.sh "$stage"
else
    cargo build --release --locked -p livefire-mcp
    install -m 755 "${CARGO_TARGET_DIR:-target}"/release/livefire-{mcp,data} "$stage"
fi
for program in livefire-mcp livefire-data; do
    for shell in bash fish zsh; do
        "$stage/livefire-data" completions "$shell" --program "$program" >"$stage/completions/$program.$shell"
    done
done
cp -R LICENSE README.md docs rules "$stage"
cp scripts/codex-hunt.sh scripts/codex-hunt-cli.sh scripts/ten-agent-hunt.md "$stage/scripts"
python3 scripts/notices.py >"$stage/THIRD-PARTY-NOTICES.txt"

# The installer takes the one archive that matches its platform, so an older one must not stay.
rm -f "$dist"/livefire-mcp-*-"$target".{tar.gz,cdx.json}
COPYFILE_DISABLE=1 tar -czf "$dist/$name.tar.gz" -C "$work" "$name"
python3 scripts/sbom.py --target "$target" --version "$version" >"$dist/$name.cdx.json"
sed "s|^DEFAULT_REPO=.*|DEFAULT_REPO='$repo'|" scripts/install-codex.sh >"$dist/install-codex.sh"
chmod 755 "$dist/install-codex.sh"
# An image's name has no capitals.
image=ghcr.io/$(tr '[:upper:]' '[:lower:]' <<<"${repo:-OWNER/REPO}")
sed "s|ghcr.io/owner/repo|$image|; s|OWNER/REPO|${repo:-OWNER/REPO}|" server.json >"$dist/server.json"

cd "$dist"
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
"${checksum[@]}" "$name.tar.gz" "$name.cdx.json" install-codex.sh server.json >SHA256SUMS
echo "Built $dist/$name.tar.gz" >&2
