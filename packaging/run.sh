#!/bin/sh
# Sets up whatever is missing, then starts the app, runs the tests or builds the download.
#
#   sh packaging/run.sh app [ARGUMENTS]
#   sh packaging/run.sh test [PYTEST ARGUMENTS]
#   sh packaging/run.sh build
#   sh packaging/run.sh windows                           builds the installer under Wine
#   sh packaging/run.sh windows-test [PYTEST ARGUMENTS]   tests under Wine, without the lab
#   sh packaging/run.sh wine                              only sets Wine up, and prints its folder
#   sh packaging/run.sh packages NAME...
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$root/.venv

app_packages="python3-venv ca-certificates fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1
    libglib2.0-0 libice6 libsm6 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0
    libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xkb1
    libxkbcommon-x11-0"
# Naming nginx, php-fpm and php keeps the wordpress package from bringing Apache.
lab_packages="mariadb-server nginx-light php-fpm php php-cli php-mysql php-sqlite3 php-redis
    php-memcached wordpress redis-server memcached openssh-server openssh-client gnome-keyring
    php-apcu php-vlucas-phpdotenv curl dbus gcc libc6-dev git time xvfb xauth"
build_packages="binutils libpython3-dev"
wine_packages="binutils-mingw-w64-x86-64 fonts-dejavu-core libfontconfig1 libxext6 nsis patchelf
    xauth xvfb"

say() { printf '%s\n' "$*" >&2; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    # Later releases add "t64" to the names of some libraries.
    dpkg-query -W -f '${db:Status-Status}\n' "$1" "${1}t64" 2>/dev/null | grep -qx installed
}

install_packages() {
    command -v apt-get >/dev/null || return 0
    missing=
    for package in "$@"; do
        is_installed "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
        say "There is no sudo here. As root, run: apt-get install$missing"
        exit 1
    fi
    say "Installing$missing"
    # shellcheck disable=SC2086
    as_root sh "$root/packaging/install-packages.sh" $missing
}

find_python() {
    for python in /usr/bin/python3 python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
        then
            return 0
        fi
    done
    say "Cronloupe needs Python 3.11 or later, with its venv module."
    exit 1
}

install_requirements() {
    requirements=$root/packaging/$1
    stamp=$venv/$1.installed
    wanted="$root $(cat "$requirements" "$root/pyproject.toml" | cksum)"
    if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
        find_python
        "$python" -m venv --clear "$venv"
    fi
    [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || return 0
    say "Installing Python packages into $venv"
    pip_install --require-hashes -r "$requirements"
    pip_install --no-deps --no-build-isolation -e "$root"
    printf '%s\n' "$wanted" >"$stamp"
}

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}

set_up_wine() {
    # shellcheck disable=SC2086
    install_packages $wine_packages
    wine=$(sh "$root/packaging/windows/set-up-wine.sh")
}

# shellcheck disable=SC2086
case ${1-} in
app)
    shift
    install_packages $app_packages
    install_requirements requirements.txt
    exec "$venv/bin/cronloupe" "$@"
    ;;
test)
    shift
    install_packages $app_packages $lab_packages
    install_requirements requirements-dev.txt
    cd "$root"
    # Where Python is told to keep no bytecode, each program that a test starts would compile it all.
    unset PYTHONDONTWRITEBYTECODE
    exec "$venv/bin/python" -m pytest -n auto --dist worksteal "$@"
    ;;
build)
    install_packages $app_packages $build_packages
    find_python
    exec "$python" "$root/packaging/build.py"
    ;;
windows)
    set_up_wine
    install_packages python3-venv ca-certificates
    install_requirements requirements-dev.txt
    exec "$venv/bin/python" "$root/packaging/build.py" --wine "$wine" </dev/null
    ;;
windows-test)
    shift
    set_up_wine
    install_packages python3-venv ca-certificates
    install_requirements requirements-dev.txt
    cd "$root"
    exec "$venv/bin/python" packaging/wine.py "$wine" "$@"
    ;;
wine)
    set_up_wine
    printf '%s\n' "$wine"
    ;;
packages)
    shift
    install_packages "$@"
    ;;
*)
    say "Usage: sh packaging/run.sh app [ARGUMENTS] | test [PYTEST ARGUMENTS] | build | windows"
    exit 2
    ;;
esac
