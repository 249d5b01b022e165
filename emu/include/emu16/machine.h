/* Making a machine, running it, and reading or changing its state. */
#ifndef EMU16_MACHINE_H
#define EMU16_MACHINE_H

#include "emu16/base.h"

typedef enum emu16_target {
    EMU16_TARGET_DEFAULT, /* what the program or the heap needs, otherwise DOS */
    EMU16_TARGET_DOS,
    EMU16_TARGET_WIN16
} emu16_target;

/* The guest's standard input (0), output (1) and error (2). */
typedef struct emu16_console {
    /* Returns the bytes read, 0 at the end. NULL means empty input. */
    size_t (*read)(void *context, char *bytes, size_t size);
    /* NULL keeps the output for emu16_output. */
    void (*write)(void *context, int stream, const char *bytes, size_t size);
    void *context;
    bool redirected[3]; /* the guest sees a file rather than the CON device */
} emu16_console;

#define EMU16_DEFAULT_BUDGET UINT64_C(1000000000)
#define EMU16_NO_BUDGET UINT64_MAX
#define EMU16_MAX_EMS_KIB 32768U
#define EMU16_MAX_XMS_KIB 65536U

/* Zero is the default for every field. Strings need to last only until emu16_create returns. */
typedef struct emu16_options {
    /* What to load: a program, a built-in heap, or with neither an empty machine. */
    const char *program;          /* a COM, MZ, NE or batch file; found as docs/dos-files.md says */
    const char *const *arguments; /* NULL-ended, without the program's name */
    const char *map;              /* a map, .sym or .tds; default: those beside the program */
    const char *heap;             /* "fast", "tp55" and so on */

    emu16_target target;
    char model;         /* 's', 'm', 'c', 'l' or 'h'; default: from the symbols or heap, else 'l' */
    bool real_mode;     /* DOS: true real mode instead of virtual-8086 mode */
    bool standard_mode; /* Win16: standard instead of enhanced mode */
    bool upper_memory;  /* DOS: provide upper memory blocks */
    uint32_t memory_kib; /* DOS: conventional memory (640). Win16: the global heap (32,768) */
    uint32_t selectors;  /* Win16: the LDT entries that may be in use (all) */

    const char *drive;              /* the folder that is drive C; default: no files at all */
    const char *const *drives;      /* more of them: NULL-ended "D=folder", or just "folder" */
    const char *start_folder;       /* on the host; default, or if no drive holds it: a root */
    uint16_t dos_version;           /* 330 for 3.30, from 200 to 800; default 500 */
    const char *const *environment; /* NULL-ended NAME=value strings */
    emu16_console console;
    bool real_clock; /* default: time follows the instruction count from a fixed date */

    uint64_t budget;               /* the instructions that one run or call may take */
    bool check;                    /* run under the memory checker */
    const char *const *allocators; /* as for emu16_name_allocators */

    /* DOS: expanded memory, rounded up to 16 KiB pages, and extended memory besides the HMA. */
    uint32_t ems_kib, xms_kib; /* default: none */
} emu16_options;

/*
 * Makes a machine. A program is left at its first instruction; a heap or a DLL is started and
 * ready for calls. Returns NULL and fills `error` (which may be NULL) on failure.
 */
emu16 *emu16_create(const emu16_options *options, emu16_error *error);

/* Frees the machine. Free its snapshots first. NULL is ignored. */
void emu16_destroy(emu16 *m);

/*
 * Loads a DLL, or another program once the previous one has ended. Gives EMU16_NOT_FOUND, or
 * EMU16_BAD_FILE if the file is malformed or is for the other system.
 */
emu16_status emu16_load(emu16 *m, const char *path, const char *const *arguments);

emu16_target emu16_target_of(const emu16 *m);

/* The letter of the program's memory model. A DLL may have another, which calls into it use. */
char emu16_model_of(const emu16 *m);

/*
 * Runs until the program exits, a pending call returns (EMU16_OK), or something stops it. After a
 * fault the registers show the faulting instruction, and calls and snapshots still work.
 */
emu16_status emu16_run(emu16 *m);

/* Runs at most `count` instructions; EMU16_OK if all ran. A REP with its repeats is one. */
emu16_status emu16_step(emu16 *m, uint64_t count);

/* Runs to the function and returns EMU16_OK there. NULL means main or WinMain. */
emu16_status emu16_run_to(emu16 *m, const char *function);

/* Ends the current run with EMU16_STOPPED. Safe in a hook, a signal handler or another thread. */
void emu16_stop(emu16 *m);

/*
 * Presses Ctrl-Break on a DOS machine, which sees it by the next timer interrupt. Safe in a signal
 * handler or another thread. It is no part of a snapshot, and going back does not repeat it.
 */
void emu16_press_break(emu16 *m);

/* Changes the budget for later runs; 0 means the default. */
void emu16_set_budget(emu16 *m, uint64_t instructions);

/* Runs stop before the instruction at `code`. Fails if `code` is not a valid pointer. */
emu16_status emu16_add_breakpoint(emu16 *m, emu16_far code);
void emu16_remove_breakpoint(emu16 *m, emu16_far code);

/* The code that the program exited with, or -1 while it has not. */
int emu16_exit_code(const emu16 *m);

/*
 * A sentence that names the option for EMS or XMS, if the program has looked for one in vain and
 * has named no file since; otherwise NULL. It may explain why a program has failed.
 */
const char *emu16_missing_memory(const emu16 *m);

/* What the guest wrote to stream 1 or 2, NUL-ended: the first 16 MiB. Valid until the next run. */
const char *emu16_output(emu16 *m, int stream);

typedef struct emu16_registers {
    uint16_t ax, bx, cx, dx, si, di, bp, sp, ip, flags;
    uint16_t cs, ds, es, ss;
} emu16_registers;

emu16_registers emu16_get_registers(emu16 *m);

/* A bad selector is reported as a fault by the next run. */
void emu16_set_registers(emu16 *m, const emu16_registers *registers);

/* Totals since the machine was made. Services cost nothing. docs/cycles.md gives the method. */
typedef struct emu16_counts {
    uint64_t instructions; /* exact */
    uint64_t bus_bytes;    /* code fetched plus data moved */
    uint64_t cycles_8088;  /* an estimate */
    uint64_t cycles_286;   /* an estimate */
} emu16_counts;

emu16_counts emu16_get_counts(const emu16 *m);

/*
 * Guest memory. A range may pass 64 KiB, as in a huge block. A bad selector or a range past the
 * segment's end gives EMU16_BAD_ARGUMENT and copies nothing. Writing to code is allowed.
 */
emu16_status emu16_read(emu16 *m, emu16_far from, void *to, size_t size);
emu16_status emu16_write(emu16 *m, emu16_far to, const void *from, size_t size);

/* The same at a symbol's address. An unknown name gives EMU16_NOT_FOUND. */
emu16_status emu16_read_variable(emu16 *m, const char *name, void *to, size_t size);
emu16_status emu16_write_variable(emu16 *m, const char *name, const void *from, size_t size);

/* False if the pointer leads nowhere. */
bool emu16_resolve(emu16 *m, emu16_far pointer, emu16_address *address);

/*
 * A snapshot holds memory, registers, counts and the system's state, but not breakpoints, hooks or
 * the host's files. Taking or restoring one costs time for the pages that changed only.
 */
typedef struct emu16_snapshot emu16_snapshot;

/* NULL if the host is out of memory. */
emu16_snapshot *emu16_take_snapshot(emu16 *m);

/* Any number of times, in any order. EMU16_BAD_ARGUMENT for another machine's snapshot. */
emu16_status emu16_restore(emu16 *m, const emu16_snapshot *snapshot);

void emu16_free_snapshot(emu16_snapshot *snapshot);

#endif
