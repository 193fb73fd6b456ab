#!/bin/sh
# Runs a command on a throwaway Linux desktop: a virtual screen and an unlocked, empty keyring.
set -eu

HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
export HOME XDG_DATA_HOME="$HOME" XDG_RUNTIME_DIR="$HOME"
unset GNOME_KEYRING_CONTROL

# shellcheck disable=SC2016
xvfb-run -a -s '-screen 0 1400x900x24' dbus-run-session -- sh -c '
    printf test | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1 &
    keyring=$!
    trap "kill $keyring" EXIT
    for _ in $(seq 600); do
        dbus-send --session --print-reply --dest=org.freedesktop.DBus / \
            org.freedesktop.DBus.GetNameOwner string:org.freedesktop.secrets >/dev/null 2>&1 && break
        sleep 0.1
    done
    "$@"
' sh "$@"
