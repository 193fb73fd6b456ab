#!/bin/sh
# Adds this folder's Cronloupe to your applications menu and to ~/.local/bin. The folder stays
# where it is. With --remove, takes it out again; your sites and history are kept.
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
bin=$HOME/.local/bin
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/cronloupe.desktop
icon=$data/icons/hicolor/256x256/apps/cronloupe.png

case ${1-} in
'')
    mkdir -p "$bin" "${entry%/*}" "${icon%/*}"
    ln -sf "$here/cronloupe" "$here/cronloupe-cli" "$bin"
    cp "$here/cronloupe.png" "$icon"
    # A desktop entry escapes twice: once for the quotes, and once as any value.
    program=$(printf '%s' "$here/cronloupe" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
    { grep -v '^Exec=' "$here/cronloupe.desktop"; printf 'Exec="%s"\n' "$program"; } >"$entry"
    printf 'Cronloupe is in your applications menu, and cronloupe-cli in %s.\n' "$bin"
    ;;
--remove)
    rm -f "$bin/cronloupe" "$bin/cronloupe-cli" "$entry" "$icon"
    printf 'You can now delete %s.\n' "$here"
    ;;
*)
    echo "Usage: sh install.sh [--remove]" >&2
    exit 2
    ;;
esac
