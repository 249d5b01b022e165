# shellcheck shell=bash
# Shared by the scripts: installing what is missing, and building. Nothing here writes to standard
# output or reads standard input, which belong to the command that the script goes on to run.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
deps=${EMU16_DEPS:-$root/.deps}

# Only what the system lacks, or has too old, is ever put in .deps.
export PATH=$deps/bin:$PATH
export PKG_CONFIG_PATH=$deps/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}

have() {
    command -v "$1" >/dev/null
}

# 125 is emu16's own status for a job that it could not do.
die() {
    printf '%s\n' "$@" >&2
    exit 125
}

# Shows the command's output only if it fails.
quietly() {
    local output
    if ! output=$("$@" 2>&1 </dev/null); then
        printf '%s\n' "$output" >&2
        return 1
    fi
}

# Runs a function while no other script is installing or building in this checkout.
locked() (
    flock 9
    "$@" >&2 </dev/null 9<&-
) 9<"$root/scripts"

# conda writes the folder's name into pkg-config files as it is, where a space would split it.
escape_prefix() {
    local file text
    [[ $deps == *' '* ]] || return 0
    for file in "$deps"/lib/pkgconfig/*.pc; do
        grep -qsF "$deps" "$file" || continue
        text=$(<"$file")
        # The file may be a link into conda's cache.
        rm "$file"
        printf '%s\n' "${text//"$deps"/"${deps// /\\ }"}" >"$file"
    done
}

# Installs conda-forge packages into .deps.
install_packages() {
    local client action=create
    [ $# -gt 0 ] || return 0
    [ ! -d "$deps/conda-meta" ] || action=install
    for client in micromamba mamba conda; do
        have "$client" || continue
        echo "Installing into $deps: $*"
        quietly "$client" "$action" -y -p "$deps" --override-channels -c conda-forge "$@" ||
            die "$client could not install them."
        hash -r
        escape_prefix
        return
    done
    die "These are missing: $*" \
        "Install them with their headers, or install micromamba and this script will fetch them."
}

# Unicorn 2.1.2's pkg-config file says 2.1.1, so the header decides.
have_unicorn() {
    local flags
    pkg-config --exists unicorn || return
    # shellcheck disable=SC2162  # pkg-config escapes spaces with backslashes
    read -a flags < <(pkg-config --cflags unicorn)
    "${CC:-cc}" -fsyntax-only "${flags[@]}" -xc - 2>/dev/null <<'END'
#include <unicorn/unicorn.h>
_Static_assert(UC_API_MAJOR * 10000 + UC_API_MINOR * 100 + UC_API_PATCH >= 20102, "too old");
END
}

have_cmake() {
    have cmake && cmake --version | awk '{ split($3, v, "."); exit v[1] * 100 + v[2] < 321 }'
}

install_missing() {
    local missing=()
    have "${CC:-cc}" || die "emu16 needs a C compiler. Install gcc or clang."
    have pkg-config || install_packages pkg-config
    have_cmake || missing+=('cmake>=3.21')
    have ninja || have make || missing+=(ninja)
    have_unicorn || missing+=('unicorn>=2.1.2')
    pkg-config --exists capstone || missing+=(libcapstone)
    pkg-config --exists cmocka || missing+=(cmocka)
    pkg-config --exists jansson || missing+=(jansson)
    pkg-config --exists libedit || missing+=(libedit)
    install_packages "${missing[@]}"
}

# configure FOLDER [CMAKE OPTIONS]. It looks for the libraries afresh, in case they have moved.
configure() {
    local folder=$1
    shift
    install_missing
    if [ ! -e "$folder/CMakeCache.txt" ] && have ninja; then
        set -- -G Ninja "$@"
    fi
    quietly cmake -S "$root" -B "$folder" -U '__pkg_config_checked_*' -U 'pkgcfg_lib_*' "$@" ||
        die "CMake could not configure $folder."
}

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# build FOLDER [CMAKE OPTIONS]
build() {
    configure "$@"
    cmake --build "$1" -j "$jobs" || die "The build failed."
}

# run_tests FOLDER [CTEST OPTIONS]
run_tests() {
    ctest -j "$jobs" --output-on-failure --no-tests=error --test-dir "$@"
}
