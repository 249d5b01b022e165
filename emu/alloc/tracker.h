/*
 * The tracker keeps the catalog of a machine's blocks. It hears of the system's blocks from the
 * system, learns of a heap's by intercepting its functions, and publishes each change as one
 * emu16_block_event. A machine gets one when a tool first needs it.
 */
#ifndef EMU16_TRACKER_H
#define EMU16_TRACKER_H

#include "alloc/allocator.h"
#include "alloc/catalog.h"
#include "alloc/stacks.h"

#define MAX_PROGRAMS 16U
#define MAX_STUDIED_LIBRARIES 64U
#define MAX_FIRST_CALLS 48U

/* An interceptor's tag: these bits, and above them the function's index. */
enum {
    IN_HEAP = 0x01, /* in a known heap's function */
    IN_POOL = 0x02, /* in one of the user's own allocator */
    IN_NEW = 0x04,
    IN_NEW_ARRAY = 0x08,
    IN_DELETE = 0x10,
    IN_DELETE_ARRAY = 0x20,
    /* In code that uses a recognised heap's variables, and may call the heap. */
    IN_HEAP_CODE = 0x40,
    IN_ANY_ALLOCATOR = IN_HEAP | IN_POOL | IN_HEAP_CODE,
    TAG_INDEX_SHIFT = 8
};

typedef struct known_function {
    allocator is;
    bool is_loaded;
    uint16_t heap_id;                /* the same for the functions that share one heap and family */
    uint16_t release;                /* the matching free's index, plus one; or 0 */
    bool has_tried_null, takes_null; /* of a realloc: whether it allocates for NULL */
} known_function;

/* How far this run has come in recognising one module's heap by its behaviour. */
typedef struct study_progress {
    uint32_t study;           /* its index in behaviour/study.h, plus one; 0 if it has none */
    uint64_t known_functions; /* a bit for each of the study's that this run has come to */
} study_progress;

/* A running program: one on Win16, and on DOS one for each level of EXEC. */
typedef struct program_state {
    uint16_t psp;
    emu16_far main;
    uint32_t first_serial; /* blocks above this one are from its time */
    bool awaits_main, has_left_main;
    emu16_registers at_exit; /* where it called `exit`; all 0 until then */

    /* For a program whose heap is recognised by its behaviour. */
    study_progress progress;
    bool has_started;
    bool frees_unseen; /* the heap has handed out a block again that was not seen to be freed */
    emu16_function found_main, found_exit;
    emu16_far deepest_call; /* the lowest place of a return address on main's stack; or 0 */
    /* The registers at each function's first call, outermost first. `exit` is among them. */
    emu16_registers first_calls[MAX_FIRST_CALLS];
    uint32_t first_call_count;
} program_state;

/* What snapshots hold of the tracker, besides the catalog. */
typedef struct tracker_state {
    uint32_t serial;
    uint32_t arena_bytes;     /* in the system blocks that allocators have taken */
    bool is_full;             /* a limit was reached, so the catalog is no longer complete */
    bool was_replaced;        /* it is not complete because the program has overwritten itself */
    uint64_t selector_moment; /* when a bare selector was last allocated */

    uint32_t pieces_issued, spare_piece; /* see swapped.c */

    uint32_t program_count;
    program_state programs[MAX_PROGRAMS];
    uint32_t library_count;
    study_progress libraries[MAX_STUDIED_LIBRARIES]; /* DLLs that have no symbols */

    /* The outermost call of an allocator. Of each pair, the second is for the user's own. */
    bool is_resumed;        /* it is starting afresh, so it has been counted */
    bool has_failed;        /* once already */
    bool was_refused;       /* on purpose, by the system */
    region subjects[2];     /* copies of the block that it resizes or frees */
    uint16_t redzone;       /* what has been added to its size */
    uint16_t operator_word; /* the first argument of the latest new or delete */
} tracker_state;

/* How the quarantine steers calls. With one in place, a bad free is also kept from its heap. */
typedef struct call_policy {
    /* Before a call. True if it has set up a detour; `needs_all` asks for every held block back. */
    bool (*makes_room)(void *context, const known_function *function, uint32_t size, bool needs_all,
                       uint32_t *arguments);
    bool (*has_room_for)(void *context, const region *r, bool is_resized);
    bool (*hold)(void *context, const region *r, uint16_t release);
    bool (*is_holding)(void *context, const known_function *function);
    /* How many bytes to add to a request: a multiple of `unit`. */
    uint16_t (*redzone_for)(void *context, const known_function *function, uint32_t size,
                            uint32_t unit);
    /* Told of each call once, and of one that fails. The second is true if the run starts over. */
    void (*note_call)(void *context, const known_function *function, uint32_t size);
    bool (*note_failure)(void *context);
    void *context;
} call_policy;

/* More about the event that is being published, for the tools that are built on the tracker. */
typedef struct block_news {
    const region *block; /* or NULL. Of a bad free, the live block that was given wrongly */
    const region *old;   /* a copy from before it was resized, measured or moved; or NULL */
    const char *detail;  /* why a free is bad, to end a sentence */
    uint32_t stack;
} block_news;

typedef struct unseen_heap {
    const char *module; /* its name, which lasts as long as the machine */
    bool is_users;      /* the user or a batch file has loaded it, and no other program */
    bool has_exited, may_have_allocated; /* in any of its runs */
    emu16_error why;
} unseen_heap;

typedef struct tracker {
    emu16 *m;
    const address_space *space;
    const tracker_state *state;
    catalog catalog;
    stacks stacks;
    const struct swapped_piece *pieces; /* NULL until a block is swapped out */
    block_news news;
    emu16_observer observer;

    ARRAY(known_function) functions; /* only grows, so that indexes hold across restores */
    ARRAY(char *) users;             /* NAME=LIKE, NULL-ended */
    bool knows_malloc, has_symbols, has_had_program; /* of any module so far */
    bool has_named_address;    /* the user has given an allocator by its address */
    bool has_no_heap;          /* so the user says */
    ARRAY(unseen_heap) unseen; /* of every module so far whose symbols do not show its heap */

    emu16_error lost_track; /* why the catalog is no longer complete, if no limit is the cause */

    const call_policy *policy;      /* may be NULL */
    bool is_bypassed;               /* the policy itself is calling the heap */
    bool (*refuses)(void *context); /* may be NULL. Asked before each request of a heap */
    void *refuser;

    /* May be NULL. Told when all the events of a call's entry or return have been published. */
    void (*settled)(void *listener);
    void *listener;
} tracker;

/* ---- tracker.c ---- */

/* The machine's tracker, or NULL. The second makes one, and sets the last error if it cannot. */
tracker *tracker_of(const emu16 *m);
tracker *tracker_open(emu16 *m);

/* A sentence on why the heap of what the user loaded cannot be seen; or NULL. */
const char *tracker_blindness(const tracker *t);

/* The same for a child or a DLL. */
const char *tracker_other_blindness(const tracker *t);

/* Whether a malloc is known, or may yet be recognised as the program runs. */
bool tracker_expects_malloc(const tracker *t);

static inline tracker_state *tracker_edit(tracker *t)
{
    return MACHINE_EDIT(t->m, t->state);
}

static inline uint32_t tracker_inside(const tracker *t, uint32_t mask)
{
    return machine_active_tags(t->m, t, mask);
}

static inline const allocator *tracker_maker(const tracker *t, const region *r)
{
    return &t->functions.items[r->function].is;
}

/* ---- program.c: a program's way through its start-up code, main and exit ---- */

/* NULL between programs. */
const program_state *program_current(const tracker *t);
bool program_is_starting(const tracker *t);

/* Forgets the children of this program, which it has loaded but which have never exited. */
void program_return_to(tracker *t, uint16_t psp);

/* False past MAX_PROGRAMS. */
bool program_begin(tracker *t, const loaded_module *loaded);
void program_skip_start(tracker *t);

/* For a program without symbols. The address of `main` is 0 if none was found. */
void program_start(tracker *t, const emu16_function *main, emu16_far exit);
void program_note_call(tracker *t, emu16_far stack);
/* After that: keeps the places near `stack` where another call would change nothing. */
void program_narrow_to_quiet(const tracker *t, emu16_far stack, stack_span *quiet);
void program_note_first_call(tracker *t, bool may_be_in_exit);

void program_end(tracker *t, uint16_t owner);

/* True if `owner`, as an observer's `exiting` is given it, is the current program. */
bool program_is_current(const tracker *t, uint16_t owner);

/* Sets up `way` on the function of this name, if trusted symbols have one. NULL means main. */
emu16_status program_intercept(const tracker *t, const char *name, emu16_interceptor way);
emu16_status program_intercept_ends(tracker *t);

/* ---- system_blocks.c, handle_blocks.c, calls.c: where the blocks come from ---- */

machine_block_tracker system_blocks_on_event;
void handle_blocks_on_event(tracker *t, const emu16_block_event *event);
emu16_status calls_enter(void *context, emu16_activation *activation);
emu16_status calls_leave(void *context, emu16_activation *activation);

#endif
