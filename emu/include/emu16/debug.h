/*
 * The debugger: breakpoints, stepping in both directions, gdb's commands and gdb's protocol.
 * docs/debugging.md describes the commands.
 */
#ifndef EMU16_DEBUG_H
#define EMU16_DEBUG_H

#include <stdio.h>

#include "emu16/machine.h"
#include "emu16/replay.h"

typedef struct emu16_debugger emu16_debugger;

/*
 * Debugs the rest of `run` if that is not NULL, otherwise the pending call or the program of
 * `m`. The history is the part of the run since then, to any moment of which the debugger can
 * return; it takes at most 256 MiB. Running a part again repeats no file or console effect. Calls
 * are tracked, as by emu16_track_calls. NULL on failure, with the last error set.
 */
emu16_debugger *emu16_create_debugger(emu16 *m, emu16_replay *run);

/* Leaves the machine where it stands. NULL is ignored. */
void emu16_destroy_debugger(emu16_debugger *d);

typedef enum emu16_trigger {
    EMU16_ON_CODE,     /* before the instruction at `place` */
    EMU16_ON_CHANGE,   /* after a write that changes any of the `size` bytes at `place` */
    EMU16_ON_READ,     /* after a read of them */
    EMU16_ON_ACCESS,   /* after any read or write of them */
    EMU16_ON_SERVICE,  /* after a call of `service`, or of any if that is empty */
    EMU16_ON_OPERATION /* before the replay's operation number `operation`, from 1 */
} emu16_trigger;

#define EMU16_MAX_WATCHED 256

typedef struct emu16_breakpoint {
    emu16_trigger trigger;
    emu16_far place;
    uint32_t size;
    char service[32];
    uint64_t operation;
    char letter;       /* instead of `operation`: every operation with this letter */
    bool is_temporary; /* deleted when it is hit */
} emu16_breakpoint;

/* Returns its number, from 1; or 0 with the last error set. Watching memory slows runs fivefold. */
unsigned emu16_debug_break(emu16_debugger *d, const emu16_breakpoint *rule);

/* False if there is no such breakpoint. */
bool emu16_debug_delete(emu16_debugger *d, unsigned number);

typedef enum emu16_motion {
    EMU16_CONTINUE,
    EMU16_STEP_INSTRUCTION,
    EMU16_NEXT_INSTRUCTION, /* over a call */
    EMU16_STEP_LINE,
    EMU16_NEXT_LINE,
    EMU16_FINISH /* out of the current function */
} emu16_motion;

typedef enum emu16_pause_reason {
    EMU16_PAUSE_ARRIVED,
    EMU16_PAUSE_BREAKPOINT,
    EMU16_PAUSE_INTERRUPTED,
    EMU16_PAUSE_START, /* going backwards, at the start of history */
    EMU16_PAUSE_END    /* `status` says why; EMU16_OK if the call returned or the trace ended */
} emu16_pause_reason;

typedef struct emu16_pause {
    emu16_pause_reason reason;
    unsigned breakpoint;
    emu16_status status;
} emu16_pause;

/* A step back costs a restore and, near the present, at most a million instructions. */
emu16_pause emu16_debug_move(emu16_debugger *d, emu16_motion motion, bool backwards);

/* Goes to the moment with this instruction count, past any breakpoints. */
emu16_pause emu16_debug_go_to(emu16_debugger *d, uint64_t moment);

/* Ends the move that is under way. Safe in a signal handler. */
void emu16_debug_interrupt(emu16_debugger *d);

/* Call this after changing the machine yourself. History then starts from here. */
void emu16_debug_note_change(emu16_debugger *d);

typedef struct emu16_past_write {
    uint64_t instructions; /* the count before the write, for emu16_debug_go_to */
    char service[32];      /* the service that wrote, or empty */
    uint8_t before, after;
    emu16_far frames[32]; /* the instruction, then its callers */
    size_t frame_count;
} emu16_past_write;

/*
 * Who last wrote this byte? Searches history backwards and then returns to the present. Gives
 * EMU16_NOT_FOUND if nothing has, or EMU16_STOPPED if interrupted.
 */
emu16_status emu16_debug_last_write(emu16_debugger *d, emu16_far pointer, emu16_past_write *write);

/*
 * Runs one line as typed at the prompt. A mistake is explained on `out` too, and gives
 * EMU16_BAD_ARGUMENT. "quit" gives EMU16_EXITED.
 */
emu16_status emu16_debug_command(emu16_debugger *d, const char *line, emu16_writer out);

/*
 * Shows where the machine stands, and reads commands until "quit" or the end of `in`. On a terminal
 * it has line editing, history, completion and colour, and takes over Ctrl-C meanwhile, so only one
 * thread may use it. From a script it gives EMU16_BAD_ARGUMENT if any command was a mistake.
 */
emu16_status emu16_debug_prompt(emu16_debugger *d, FILE *in, FILE *out);

/*
 * Listens on 127.0.0.1, says so on `log`, and serves one gdb until it leaves. Port 0 takes any free
 * one. Gives EMU16_STOPPED if gdb killed the program, EMU16_HOST_ERROR if it cannot listen.
 */
emu16_status emu16_debug_serve_gdb(emu16_debugger *d, uint16_t port, emu16_writer log);

/* From now on the machine is saved at the start of each call, which takes a few microseconds. */
emu16_status emu16_keep_last_call(emu16 *m);

/*
 * Takes the machine back to the last such call, or to emu16_keep_last_call if there was none, and
 * runs emu16_debug_prompt there.
 */
emu16_status emu16_debug_last_call(emu16 *m, FILE *in, FILE *out);

#endif
