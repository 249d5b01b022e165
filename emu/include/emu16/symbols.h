/* Names, source lines, disassembly and backtraces. Strings last as long as the machine. */
#ifndef EMU16_SYMBOLS_H
#define EMU16_SYMBOLS_H

#include "emu16/base.h"

typedef struct emu16_symbol {
    const char *name;      /* as in the source: "malloc" */
    const char *link_name; /* as in the map: "malloc_", "_malloc" or "MALLOC" */
    const char *module;    /* the program or DLL */
    emu16_far address;
    uint16_t data_segment; /* the module's DGROUP, or 0 if unknown */
    bool is_code;
} emu16_symbol;

/* By either name, or as MODULE!name. Constant time. EMU16_NOT_FOUND suggests a near miss. */
emu16_status emu16_find_symbol(emu16 *m, const char *name, emu16_symbol *symbol);

typedef struct emu16_location {
    /*
     * The function or variable there; its name is NULL if there is none. A function that the
     * symbols leave out, as most maps do static ones, gets a name such as sub_001A4.
     */
    emu16_symbol symbol;
    uint32_t offset;  /* from that symbol */
    const char *file; /* NULL unless the symbols have line numbers */
    uint32_t line;
    bool is_guess; /* the symbol is only the nearest before the address, and may end earlier */
} emu16_location;

/*
 * Logarithmic time, after one pass over a module's code if its symbols leave out static functions.
 * Never fails: what is unknown is left NULL.
 */
emu16_location emu16_locate(emu16 *m, emu16_far address);

typedef struct emu16_label {
    char text[160];
} emu16_label;

/* "0117:0042 malloc+12", with a "?" after a guess; or just the numbers. */
emu16_label emu16_label_of(emu16 *m, emu16_far address);

typedef struct emu16_instruction {
    emu16_far address;
    uint8_t size;
    uint8_t bytes[15];
    char text[96];    /* Intel syntax; "(bad)" with size 1 for an invalid opcode */
    emu16_far target; /* of a direct jump or call, otherwise 0 */
    bool is_call;
} emu16_instruction;

/* EMU16_BAD_ARGUMENT if `address` is not a valid pointer. */
emu16_status emu16_disassemble(emu16 *m, emu16_far address, emu16_instruction *listing);

/*
 * Follows every call and return from now on, which makes backtraces exact without frame pointers
 * and after longjmp, and about doubles the running time.
 */
emu16_status emu16_track_calls(emu16 *m);

/*
 * Fills `frames` with CS:IP and then each caller's call instruction, and returns how many. Without
 * emu16_track_calls it searches the stack for return addresses up to main, and may show a stale
 * one.
 */
size_t emu16_backtrace(emu16 *m, emu16_far *frames, size_t capacity);

/* Writes one line a frame: "#0 0117:0042 malloc+12 at fast.c:80". */
void emu16_write_frames(emu16 *m, const emu16_far *frames, size_t count, emu16_writer out);

#endif
