#!/bin/sh
# Usage: assemble.sh PAGE STYLE SCRIPT...
# Prints the page with its style and scripts inside. Its security policy admits only those, by hash.
set -eu
page=$1
style=$2
shift 2

# An element's text begins with the newline after its tag.
contents() {
    echo
    cat "$@"
}

hash_of() {
    escapes=$(contents "$@" | sha256sum | cut -c1-64 | sed 's/../\\x&/g')
    env printf "$escapes" | base64
}

sed -e "s|@STYLE_HASH@|$(hash_of "$style")|" -e "s|@SCRIPT_HASH@|$(hash_of "$@")|" "$page" |
    while IFS= read -r line; do
        case $line in
        @STYLE@) cat "$style" ;;
        @SCRIPTS@) cat "$@" ;;
        *) printf '%s\n' "$line" ;;
        esac
    done
