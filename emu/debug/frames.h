/* The calls that are under way, each with what is needed to find its variables. */
#ifndef EMU16_FRAMES_H
#define EMU16_FRAMES_H

#include "machine/variables.h"

#define MAX_FRAMES 4096U
/* AX to BP, in the order of register_index. */
#define FRAME_REGISTERS ((unsigned)REGISTER_SP)

typedef struct call_frame {
    emu16_far code;  /* CS:IP, or a caller's call instruction */
    emu16_far slot;  /* where the return address into the next frame is; 0 if unknown */
    emu16_far entry; /* where its own is, which differs if the system entered it; 0 if unknown */
    emu16_far base;  /* SS:BP, as its variables need them; 0 if unknown, or not set up */
    uint16_t registers[FRAME_REGISTERS];
    uint16_t known;  /* a bit for each of `registers` that still has this function's value */
    bool is_leaving; /* it has given up its variables, and is about to return */
} call_frame;

/* The innermost first. Gives how many were filled in: at least one, if there is room. */
size_t frames_unwind(emu16 *m, call_frame *frames, size_t capacity);

/* The function with debug information that holds `code`, and how far into it that is; or NULL. */
const symbol_entry *frames_function_at(emu16 *m, emu16_far code, uint32_t *offset);

/* Past the prologue if `code` is in one that the debug information describes; otherwise `code`. */
emu16_far frames_skip_prologue(emu16 *m, emu16_far code);

#endif
