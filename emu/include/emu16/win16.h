/* Win16: DLLs, host functions for imports, and watching KERNEL's heaps. */
#ifndef EMU16_WIN16_H
#define EMU16_WIN16_H

#include "emu16/allocations.h"
#include "emu16/call.h"

/* On a DOS machine, each call here that returns a status gives EMU16_BAD_ARGUMENT. */

typedef struct emu16_module {
    uint16_t handle;       /* the owner of its segments and of its GMEM_DDESHARE blocks */
    uint16_t instance;     /* what LoadLibrary returns, or WinMain is given */
    uint16_t data_segment; /* DGROUP, or 0 */
    uint16_t usage;        /* loads, plus the modules that import it */
    bool is_library;
} emu16_module;

/* By module name, in any case. EMU16_NOT_FOUND unless it is loaded now. */
emu16_status emu16_find_module(emu16 *m, const char *name, emu16_module *module);

/*
 * Undoes one load of a DLL, as FreeLibrary does. If nothing else needs it, its WEP runs and its
 * segments and shared blocks go. EMU16_BAD_ARGUMENT if only imports hold it.
 */
emu16_status emu16_unload(emu16 *m, const char *name);

/* The owner of blocks allocated now: the running program, or between programs the host's task. */
uint16_t emu16_current_task(emu16 *m);

/*
 * `*result` starts as 0 and goes to DX:AX. The function may read and write the machine but not run
 * it. A status other than EMU16_OK ends the run, and running on makes the call again.
 */
typedef emu16_status emu16_host_function(emu16 *m, void *context, const uint32_t *arguments,
                                         uint32_t *result);

typedef struct emu16_import {
    const char *module; /* "USER" */
    const char *name;   /* "MessageBeep", in any case. Give this, the ordinal or both */
    uint16_t ordinal;
    /* Up to the first EMU16_ARGUMENT_END. A pointer is far. */
    emu16_argument_kind parameters[EMU16_MAX_ARGUMENTS];
    bool is_cdecl;                 /* otherwise Pascal */
    emu16_host_function *function; /* NULL removes it */
    void *context;
} emu16_import;

/*
 * Serves an import from the host, in place of emu16's own function if it has one. Copies `import`.
 * To replace an export of a real DLL, call this before the DLL is loaded; afterwards it gives
 * EMU16_BAD_ARGUMENT. Host functions are no part of a snapshot.
 */
emu16_status emu16_on_import(emu16 *m, const emu16_import *import);

/*
 * While hostile, each call that may rearrange a heap first discards every unlocked discardable
 * block and moves every other unlocked moveable one, and memory that is vacated or not asked to be
 * zeroed holds EMU16_HOSTILE_FILL. Such a call then takes time for each of those blocks. With more
 * than EMU16_HOSTILE_SELECTORS in use, a global block moves only if the program has used its handle
 * or asked for its address since it last moved.
 */
emu16_status emu16_set_hostile(emu16 *m, bool is_hostile);

#define EMU16_HOSTILE_FILL 0xDDU
#define EMU16_HOSTILE_SELECTORS 128U

/*
 * Windows reuses at once what was just freed, which hides a use after free. With this on, KERNEL
 * quarantines the last 1,024 freed selectors, 64 freed local handles and 64 vacated local blocks.
 * The local blocks may take up to an eighth of their heap's room. Anything in quarantine is reused
 * before a request is refused.
 */
emu16_status emu16_delay_reuse(emu16 *m, bool is_delayed);

/* ---- The block events of KERNEL alone. An observer's `block` has these and more. ---- */

typedef enum emu16_kernel_event_kind {
    EMU16_KERNEL_ALLOCATED = EMU16_BLOCK_ALLOCATED,
    EMU16_KERNEL_RESIZED = EMU16_BLOCK_RESIZED,
    EMU16_KERNEL_MOVED = EMU16_BLOCK_MOVED,
    /* Told beforehand, with the bytes still there. */
    EMU16_KERNEL_DISCARDED = EMU16_BLOCK_DISCARDED,
    EMU16_KERNEL_FREED = EMU16_BLOCK_FREED, /* the local blocks inside get no event */
    EMU16_KERNEL_LOCKED_FREE = EMU16_BLOCK_LOCKED_FREE,
    EMU16_KERNEL_TASK_ENDING /* the task `owner` has exited, WEPs have run, nothing is freed yet */
} emu16_kernel_event_kind;

typedef emu16_block_cause emu16_kernel_cause;
typedef emu16_block_place emu16_kernel_place;

typedef struct emu16_kernel_event {
    emu16_kernel_event_kind kind;
    emu16_kernel_cause cause;
    bool is_local;
    emu16_segment_kind segment_kind;
    uint16_t owner, handle;
    emu16_kernel_place place, old_place;
    uint32_t requested;
    uint16_t locks;
} emu16_kernel_event;

/* It may read the machine and call emu16_stop. The heap concerned may be in mid-change. */
typedef void emu16_kernel_watcher(void *context, const emu16_kernel_event *event);

/* Tells of every change to a global or local block. A NULL `watcher` removes that of `context`. */
emu16_status emu16_watch_kernel(emu16 *m, emu16_kernel_watcher *watcher, void *context);

#endif
