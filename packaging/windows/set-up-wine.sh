#!/bin/sh
# Unpacks 64-bit Wine and Windows' Python into the user's cache, once, and prints that folder.
# It needs Debian, micromamba and run.sh's wine packages, but no binfmt handler and no chroot.
# Nothing of Cronloupe runs here, so a failure is this machine's and not the program's.
set -eu

cache=${XDG_CACHE_HOME:-$HOME/.cache}/cronloupe-wine
wine=$cache/$(uname -m)-$(cksum <"$0" | cut -d ' ' -f 1)
mkdir -p "$cache"
exec 3>&1 >&2 9>"$cache/lock" </dev/null
flock 9

# unpack FOLDER ARCHITECTURE SUITE APT-ARGUMENTS: from this machine's mirror, past its own packages.
unpack() {
    folder=$1 apt=$wine/apt
    mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$apt/none"
    : >"$apt/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $3 main" >"$apt/list"
    cat >"$apt/conf" <<CONF
APT { Architecture "$2"; Architectures { "$2"; }; Install-Recommends "false"; Sandbox::User "root"; };
Dir::State { Lists "$apt/lists"; status "$apt/status"; extended_states "$apt/states"; };
Dir::Etc { SourceList "$apt/list"; SourceParts "$apt/none"; };
Dir::Cache "$apt"; Acquire { Languages "none"; Retries "3"; };
CONF
    shift 3
    (cd "$apt/archives" && apt-get -qq -c ../conf update && apt-get -qq -c ../conf "$@")
    for package in "$apt"/archives/*.deb; do dpkg -x "$package" "$folder"; done
    rm -r "$apt"
}

# Programs of a later Debian need the C library that came with them.
use_own_libc() {
    patchelf --set-interpreter "$2" --force-rpath --set-rpath "${2%/*}" "$1"
}

unpack_wine() {
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$') ||
        { echo "No Debian mirror is among this machine's apt sources."; exit 1; }
    packages="wine64 libwine libz-mingw-w64 fonts-wine libunwind8 liblzma5 libgcc-s1"
    # shellcheck disable=SC2086
    case $(uname -m) in
    x86_64)
        unpack x64 amd64 trixie download $packages libc6
        for program in wine64 wineserver64; do
            use_own_libc x64/usr/lib/wine/$program "$wine/x64/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"
        done
        emulator=
        ;;
    aarch64)
        unpack x64 amd64 trixie download $packages
        unpack box64 arm64 forky install --yes --download-only box64
        use_own_libc box64/usr/bin/box64 "$wine/box64/usr/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1"
        emulator="'$wine/box64/usr/bin/box64'"
        ;;
    *)
        echo "Wine is set up only on x86-64 and 64-bit ARM."
        exit 1
        ;;
    esac

    # An NSIS installer is a 32-bit program.
    libraries=x64/usr/lib/x86_64-linux-gnu/wine
    unpack x86 i386 trixie download libwine
    mv x86/usr/lib/i386-linux-gnu/wine/i386-windows/* $libraries/i386-windows/
    rm -r x86

    # Debian's layout counts on absolute paths, and on an install script that marks zlib as Wine's.
    ln -s . x64/usr/share/wine/wine
    ln -sf wineserver64 x64/usr/lib/wine/wineserver
    for names in x86_64:x86_64 i686:i386; do
        zlib=$libraries/${names#*:}-windows/zlib1.dll
        cp "x64/usr/${names%:*}-w64-mingw32/lib/zlib1.dll" "$zlib"
        printf 'Wine builtin DLL' | dd of="$zlib" bs=32 seek=2 conv=notrunc,sync status=none
    done

    for program in wine wineserver; do
        cat >$program <<SCRIPT
#!/bin/sh
export HOME='$wine/home' LANG=C.UTF-8 WINEDEBUG="\${WINEDEBUG--all}" WINEPREFIX="\${WINEPREFIX:?}"
export WINELOADER='$wine/x64/usr/lib/wine/wine64' WINESERVER='$wine/x64/usr/lib/wine/wineserver64'
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe,winegstreamer,winevulkan,vulkan-1,winebus.sys,wineusb.sys,winebth.sys='
export BOX64_NOBANNER=1 BOX64_LOG=0 BOX64_LD_LIBRARY_PATH='$wine/x64/usr/lib/x86_64-linux-gnu'
# box64 would save its translations as a program ends, and be killed halfway by Wine's server.
export BOX64_DYNACACHE=0 BOX64_NOVULKAN=1
# Wine drops QT_ variables, and makes them from these.
export WINEQT_QPA_FONTDIR='C:\\Windows\\Fonts'
unset LC_ALL PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED SSL_CERT_DIR SSL_CERT_FILE
exec $emulator '$wine/x64/usr/lib/wine/${program}64' "\$@"
SCRIPT
        chmod +x $program
    done

    # The server kills a program's Linux process if it lingers for a quarter of a second after its
    # end, which on a busy machine looks like a crash. So the status is the one that Windows gives.
    cat >run <<'SCRIPT'
#!/bin/sh
file=$(mktemp)
trap 'rm -f "$file"' EXIT
script='import subprocess, sys
status = subprocess.call(sys.argv[2:], stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr)
if status > 255: print(f"It ended with status {status:#x}.", file=sys.stderr, flush=True)
with open(sys.argv[1], "w") as file: file.write(str(min(status, 255)))'
"${0%/*}/wine" "${0%/*}/python/python.exe" -I -S -c "$script" "Z:$file" "$@"
status=$(cat "$file")
exit "${status:-255}"
SCRIPT
    chmod +x run
}

conda_install() {
    MAMBA_ROOT_PREFIX=$wine/conda CONDA_OVERRIDE_WIN=10 \
        micromamba create -yq -c conda-forge --override-channels --platform win-64 --always-copy -p "$@"
}

unpack_python() {
    conda_install "$wine/python" python=3.13
    # Windows 10 has its own C runtime, and the build brings its own packages.
    find python \( -name 'api-ms-win-*' -o -name ucrtbase.dll -o -name '*.pdb' \) -delete
    rm -rf python/Lib/site-packages python/lib
}

make_prefix() {
    export WINEPREFIX="$wine/prefix"
    trap '"$wine/wineserver" -k || true' EXIT
    trap 'exit 1' HUP INT TERM
    mkdir home
    DISPLAY='' ./wine wineboot --init >wineboot.log 2>&1 9>&- 3>&- || true # try_it decides.
    ./wineserver -w
    windows=prefix/drive_c/windows
    cp /usr/share/fonts/truetype/dejavu/DejaVuSans*.ttf $windows/Fonts/

    # Qt uses Windows' icuuc.dll, which Wine lacks. This one passes each call on to ICU's own.
    conda_install "$wine/icu" --no-deps icu=78
    cp icu/Library/bin/icuuc78.dll icu/Library/bin/icudt78.dll $windows/system32/
    {
        printf 'LIBRARY icuuc.dll\nEXPORTS\n'
        x86_64-w64-mingw32-objdump -p icu/Library/bin/icuuc78.dll |
            sed -n 's/.*] \(u[a-z0-9]*_[A-Za-z0-9]*\)_78$/\1 = icuuc78.\1_78/p'
    } >icu/icuuc.def
    x86_64-w64-mingw32-ld --shared -e 0 -o $windows/system32/icuuc.dll icu/icuuc.def
    rm -r icu
}

try_it() {
    script='import ctypes, sqlite3, ssl, subprocess
ctypes.CDLL("icuuc").ucnv_open
assert ctypes.windll.user32.CreateWindowExW(0, "STATIC", "", 0, 0, 0, 9, 9, 0, 0, 0, 0)
assert subprocess.call([r"C:\windows\syswow64\cmd.exe", "/c", "exit 32"]) == 32'
    xvfb-run -a "$wine/run" "$wine/python/python.exe" -c "$script" >trial.log 2>&1 9>&- 3>&- ||
        { cat trial.log; exit 1; }
    ./wineserver -w
}

if [ ! -e "$wine/ready" ]; then
    command -v micromamba >/dev/null || { echo "Windows' Python comes through micromamba. Install it."; exit 1; }
    echo "Setting up Wine in $wine"
    rm -rf "$cache/$(uname -m)"-*
    mkdir "$wine"
    cd "$wine"
    unpack_wine
    unpack_python
    make_prefix
    try_it
    touch ready
fi
echo "$wine" >&3
