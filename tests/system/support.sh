# shellcheck shell=bash
# Sourced by the tests here: the checkout in $source_dir, and an empty folder to work in.
set -euo pipefail

# shellcheck source=scripts/toolchain.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/toolchain.sh"
# shellcheck disable=SC2034
source_dir=$PWD
work=$(mktemp -d)
clean_up() { rm -rf "$work"; }
trap clean_up EXIT
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# exits STATUS COMMAND...: its output goes to the file "out".
exits() {
    local wanted=$1 status=0
    shift
    "$@" >out 2>&1 || status=$?
    ((status == wanted)) || fail "'$*' exited $status, not $wanted: $(cat out)"
}

# holds FILE PATTERN
holds() { grep -qE -- "$2" "$1" || fail "$1 lacks '$2': $(cat "$1")"; }
