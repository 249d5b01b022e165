# shellcheck shell=sh disable=SC1003
# One shell function for each DOS compiler. Each mounts the compiler's folder as drive T, and
# compiles in the current folder, which is drive C.

tcc() {
    emu16 run --drive "T=$TURBO_C" --env 'PATH=T:\' tcc '-IT:\INCLUDE' '-LT:\LIB' "$@"
}

tcpp() {
    emu16 run --drive "T=$TURBO_CPP" --env 'PATH=T:\BIN' tcc '-IT:\INCLUDE' '-LT:\LIB' "$@"
}

cl() {
    emu16 run --drive "T=$MICROSOFT_C" --env 'PATH=T:\BIN;T:\BINB' \
        --env 'INCLUDE=T:\INCLUDE' --env 'LIB=T:\LIB' cl /B1 C1L /B2 C2L "$@"
}

qcl() {
    emu16 run --drive "T=$QUICKC" --env 'PATH=T:\BIN' \
        --env 'INCLUDE=T:\INCLUDE' --env 'LIB=T:\LIB' qcl "$@"
}

ztc() {
    emu16 run --drive "T=$ZORTECH" --env 'PATH=T:\BIN' \
        --env 'INCLUDE=T:\INCLUDE' --env 'LIB=T:\LIB' ztc "$@"
}

tpc() {
    emu16 run --drive "T=$TURBO_PASCAL" --env 'PATH=T:\BIN' tpc "$@"
}
