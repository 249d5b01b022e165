# shellcheck shell=sh disable=SC1003
# One shell function for each DOS compiler. Each mounts the compiler's folder as drive T, and
# compiles in the current folder, which is drive C.

tcc() {
    emu16 run --drive "T=${TURBO_C:?}" --env 'PATH=T:\' tcc '-IT:\INCLUDE' '-LT:\LIB' "$@"
}

tcpp() {
    emu16 run --drive "T=${TURBO_CPP:?}" --env 'PATH=T:\BIN' tcc '-IT:\INCLUDE' '-LT:\LIB' "$@"
}

cl() {
    emu16 run --drive "T=${MICROSOFT_C:?}" --env 'PATH=T:\BIN;T:\BINB' \
        --env 'INCLUDE=T:\INCLUDE' --env 'LIB=T:\LIB' cl /B1 C1L /B2 C2L "$@"
}

qcl() {
    emu16 run --drive "T=${QUICKC:?}" --env 'PATH=T:\BIN' \
        --env 'INCLUDE=T:\INCLUDE' --env 'LIB=T:\LIB' qcl "$@"
}

ztc() {
    emu16 run --drive "T=${ZORTECH:?}" --env 'PATH=T:\BIN' \
        --env 'INCLUDE=T:\INCLUDE' --env 'LIB=T:\LIB' ztc "$@"
}

tpc() {
    emu16 run --drive "T=${TURBO_PASCAL:?}" --env 'PATH=T:\BIN' tpc "$@"
}

wincl() {
    emu16 run --drive "T=${MICROSOFT_C:?}" --drive "W=${WINDOWS_SDK:?}" --env 'PATH=T:\BIN;T:\BINB' \
        --env 'INCLUDE=W:\INCLUDE;T:\INCLUDE' --env 'LIB=W:\LIB' cl /B1 C1L /B2 C2L "$@"
}

# in_dosbox FOLDER COMMAND...: for a compiler that needs a DOS extender.
in_dosbox() (
    folder=$1
    shift
    SDL_VIDEODRIVER=dummy SDL_AUDIODRIVER=dummy dosbox -c 'mount c .' -c "mount t \"$folder\"" \
        -c 'path T:\BIN' -c c: -c "$* >DOSBOX.LOG" -c exit >/dev/null 2>&1
    cat DOSBOX.LOG
)

bcc() {
    in_dosbox "${BORLAND_CPP:?}" bcc '-IT:\INCLUDE' '-LT:\LIB' "$@"
}

bpc() {
    in_dosbox "${BORLAND_PASCAL:?}" bpc '/UT:\UNITS' "$@"
}
