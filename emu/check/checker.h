/*
 * The checker's parts, for each other.
 *
 * Interceptors and the systems' events keep the catalog of blocks, and mark the shadow to match.
 * Each access looks only at the shadow; the catalog is searched just to explain a bad one. Whatever
 * a restore must bring back is in the CPU's memory.
 */
#ifndef EMU16_CHECKER_H
#define EMU16_CHECKER_H

#include "check/catalog.h"
#include "check/shadow.h"
#include "check/stacks.h"
#include "check/suppressions.h"
#include "emu16/win16.h"
#include "machine/machine.h"
#include "replay/allocators.h"

#define SEGMENT_BYTES 0x10000U
#define MCB_BYTES 16U
/* Programs leave the processor's own vectors, below this one, to DOS. */
#define FIRST_HOOKED_VECTOR 8U
/* Of a Win16 DGROUP's first bytes, those that only KERNEL writes. */
#define INSTANCE_NULL_BYTES 10U
#define MAX_PROGRAMS 16U
#define MAX_QUEUES 16U
#define MAX_HELD 4096U /* blocks in one queue */

/* An interceptor's tag: these bits, and above them the function's index. */
enum {
    IN_HEAP = 0x01, /* in a known heap's function */
    IN_POOL = 0x02, /* in one of the user's own allocator */
    IN_NEW = 0x04,
    IN_NEW_ARRAY = 0x08,
    IN_DELETE = 0x10,
    IN_DELETE_ARRAY = 0x20,
    IN_ANY_ALLOCATOR = IN_HEAP | IN_POOL,
    TAG_INDEX_SHIFT = 8
};

/* A running program: one on Win16, and on DOS one for each level of EXEC. */
typedef struct program_state {
    uint16_t psp;
    bool awaits_main, has_left_main;
    bool stack_has_marks;
    location stack_low, stack_top;
    emu16_registers at_exit; /* where it called `exit`; all 0 until then */
} program_state;

/* The freed blocks that are held back from one heap, the oldest first. */
typedef struct hold_queue {
    uint16_t data_segment;
    uint8_t heap, family;
    uint32_t first, count;
    uint32_t held_bytes, live_bytes;
    uint32_t capacity; /* of a heap with fixed bounds, or 0 */
} hold_queue;

typedef struct held_block {
    emu16_far pointer;
    uint32_t size, serial;
    uint16_t release; /* the function that frees it */
} held_block;

/* A run of accesses that climbs towards a 64 KiB boundary. */
typedef struct edge_run {
    emu16_address address;
    uint32_t stride, pace; /* the longest steps so far, in bytes and in instructions */
    uint64_t moment;
} edge_run;

typedef struct check_state {
    uint32_t serial, leak_mark;
    uint32_t program_count;
    program_state programs[MAX_PROGRAMS];
    bool is_full; /* the catalog or the shadow ran out, so checking has ended */

    uint32_t free_dos_bytes, arena_bytes;
    uint64_t chain_sum;       /* of the DOS blocks in use */
    uint64_t selector_moment; /* when a bare selector was last allocated */
    hold_queue queues[MAX_QUEUES];

    /* The outermost allocator call. */
    bool is_resumed;        /* it starts afresh, so it has been counted */
    bool must_release;      /* it has failed once */
    bool was_refused;       /* on purpose, by the system */
    emu16_far resizing[2];  /* its block; the second is for the user's allocator */
    uint16_t operator_word; /* the first argument of the latest new or delete */

    uint8_t first_vectors[FIRST_HOOKED_VECTOR * 4]; /* as the newest program found them */
    edge_run edges[2];                              /* reads and writes */

    uint32_t finding_count, hidden_count;
    uint64_t errors;
    uint64_t latest_key;      /* of the latest bad access's finding */
    emu16_address latest_end; /* just past that access */
    bool latest_is_write;

    emu16_request_level request_level;
    uint64_t requests, failing_request;
} check_state;

/* A finding, with its stacks by number. */
typedef struct finding_record {
    uint64_t key; /* the same for its repeats */
    uint64_t moment, count;
    emu16_finding_kind kind;
    bool is_write, is_expected;
    emu16_far pointer, block;
    uint32_t size, block_size;
    int32_t offset;
    uint32_t where, allocated, freed;
    char message[sizeof((emu16_finding *)NULL)->message];
    char instruction[sizeof((emu16_finding *)NULL)->instruction];
} finding_record;

typedef struct known_function {
    allocator is;
    bool is_loaded;
    uint16_t release; /* the matching free's index, plus one; or 0 */
} known_function;

typedef struct checker {
    /* What each access reads, together. */
    shadow shadow;
    emu16_address next_address[2]; /* where a run of reads, or of writes, would go on */

    emu16_address transfer_end;
    uint64_t transfer_moment;

    emu16 *m;
    cpu *cpu;
    bool is_checking; /* otherwise it only fails requests */
    bool is_dos;
    bool is_off_stack;  /* the latest call was made on another stack than the program's */
    bool is_releasing;  /* the host is calling free for a held block */
    bool is_rehearsing; /* findings are kept, but nobody is told of them */
    uint32_t memory_limit, selector_limit;
    emu16_observer observer;

    const check_state *state;
    const finding_record *findings;
    const uint64_t *hidden_keys;
    const held_block *held;
    catalog catalog;

    stacks stacks;
    ARRAY(known_function) functions; /* only grows, so that indexes hold across restores */
    uint64_t generation;             /* of the modules that they were last found in */
    uint64_t distrusted;             /* a generation whose newest map is not its program's */
    bool knows_malloc, has_symbols;  /* of any module so far */
    char **own;

    bool stops, keeps_layout;
    suppressions suppressions;
    char *dump_path;
    bool has_dumped;
    emu16_error dump_error;
    void (*listen)(void *context, const emu16_finding *finding);
    void *listener;
    /* For the sweep: told of each request that is counted. */
    void (*on_request)(void *context, uint32_t stack);
    void *request_context;
    char *failure; /* the text of the latest failed expectation */
} checker;

/* ---- checker.c ---- */

/* NULL, with the last error set, unless the machine is checked. */
checker *checker_of(emu16 *m);
/* The machine's, or a new one that only fails requests. NULL with the last error set. */
checker *checker_open(emu16 *m);
/* Makes something in the CPU's memory, which was found through a `const` pointer, writable. */
void *checker_poke(checker *c, const void *place, uint32_t size);

static inline check_state *checker_edit(checker *c)
{
    return checker_poke(c, c->state, sizeof *c->state);
}

static inline uint32_t checker_inside(const checker *c, uint32_t mask)
{
    return machine_active_tags(c->m, c, mask);
}

/* The backtrace now. In a service, it starts at the INT. */
uint32_t checker_stack(checker *c, bool is_in_service);

/* ---- regions.c: the life of a block ---- */

location location_of(const checker *c, emu16_far pointer);
/* How many of `size` bytes from `at` are in memory and in one piece, and where. */
uint32_t regions_address(const checker *c, location at, uint32_t size, emu16_address *address);
/* Offset 0 of the segment that the block's pointer has. */
location regions_window(const checker *c, const region *r);
void regions_paint(checker *c, location start, uint32_t size, uint8_t clear, uint8_t set);
const region *regions_live_at(const checker *c, region_level level, location at);
/* The innermost live one of an earlier level that holds `at`. */
const region *regions_parent(const checker *c, region_level level, location at);
/* Fills in the start and the serial, and opens or closes its bytes. NULL if there is no room. */
const region *regions_add(checker *c, region fresh);
/* In place, keeping what lies inside. */
void regions_resize(checker *c, const region *r, uint32_t size, uint32_t room);
/* Ends the life of a block and of those inside it. */
void regions_bury(checker *c, const region *r, region_state state, uint32_t stack);
/* Buries it as moved, and gives the same block at its new place. NULL if there is no room. */
const region *regions_move(checker *c, const region *r, emu16_far to, uint32_t room,
                           uint32_t stack);
/* For a block that DOS or KERNEL is handing out now. */
uint16_t regions_system_flags(const checker *c);
/* Drops all that lies in a range, from one level on. */
void regions_forget(checker *c, region_level level, location start, uint32_t extent);
/* "64-byte local block at 0117:0420". */
emu16_label regions_name(const checker *c, const region *r);

/* ---- findings.c ---- */

/* What makes two findings at one site different. */
typedef enum finding_group {
    GROUP_READ,
    GROUP_WRITE,
    GROUP_FREE,
    GROUP_LOCK,
    GROUP_WRAP,
    GROUP_STACK,
    GROUP_LOST,
    GROUP_REACHABLE,
    GROUP_COUNT
} finding_group;

uint64_t findings_key(const checker *c, finding_group group, uint32_t stack);
/* True if the key is known; its finding has then happened `count` more times. */
bool findings_repeat(checker *c, uint64_t key, uint64_t count);
/* Takes a record with its key, kind, stack and details. `about` may be NULL. */
void findings_add(checker *c, finding_record *record, const region *about, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void findings_expand(const checker *c, const finding_record *record, emu16_finding *finding);
/* Writes the dump, if one is wanted and none has been written. */
void findings_dump(checker *c, const char *note);

/* ---- access.c, explain.c ---- */

void access_on_instruction(void *context, const emu16_access *access);
void access_on_transfer(void *context, emu16_far pointer, uint32_t size, bool is_write);

/* A bad access. `record` has its pointer, size, direction, stack and key. */
void explain_access(checker *c, finding_record *record, uint32_t good_bytes, uint8_t marks);
void explain_fault(checker *c, const emu16_fault *fault);
/* A block that is not live, or no block, is given to `function`. */
void explain_free(checker *c, const char *function, emu16_far pointer, region_level level,
                  uint32_t stack);
/* A handle that is not in use. `segment` is its local heap's, or 0. */
void explain_handle_free(checker *c, const char *function, uint16_t handle, region_level level,
                         uint16_t segment, uint32_t stack);
/* The program frees a system block; that is wrong if a heap has a block in it. */
void explain_arena_free(checker *c, const char *function, const region *arena);
void explain_mismatch(checker *c, const char *function, emu16_far pointer, const region *r,
                      const char *detail, uint32_t stack);

/* ---- functions.c, heap.c, hold.c, handles.c: the malloc level ---- */

/* Intercepts the functions of the modules that are loaded now. */
emu16_status functions_follow(checker *c);
emu16_status functions_set_own(checker *c, const char *const *own);
void functions_free(checker *c);

emu16_status heap_enter(void *context, emu16_activation *activation);
emu16_status heap_leave(void *context, emu16_activation *activation);

static inline region_level level_of(const allocator *function)
{
    return function->heap == ALLOCATOR_OWN ? LEVEL_POOL : LEVEL_HEAP;
}

/* Counts a new block among its heap's live bytes, or takes it out again. */
void hold_count(checker *c, const region *r, uint32_t capacity);
void hold_uncount(checker *c, const region *r);
bool hold_has_room_for(const checker *c, const region *r);
/* Holds a block, which is about to be buried. False if its queue is full. */
bool hold_block(checker *c, const region *r, uint16_t release);
bool hold_is_holding(const checker *c, const allocator *function);
/*
 * Sets up a detour to free one block, if the function's module holds more than it may with `needed`
 * more bytes in use. HOLD_NOTHING frees all.
 */
bool hold_release_one(checker *c, const allocator *function, uint32_t needed,
                      emu16_activation *call);
#define HOLD_NOTHING UINT32_MAX

/* Where the handle heap has this block now, or 0. */
emu16_far handles_locate(checker *c, const allocator *function, uint16_t handle);
/* Follows the blocks from `from` on to where they are now: all, or up to one that has stayed. */
void handles_follow(checker *c, const allocator *function, location from, bool all, uint32_t stack);

/* ---- dos.c, kernel.c: the system level ---- */

void dos_blocks_start(checker *c);
/* Brings the catalog in line with the chain. `call` is the service that changed it, or NULL. */
void dos_blocks_follow(checker *c, const emu16_service_call *call);
void dos_blocks_on_service(checker *c, const emu16_service_call *call);
/* The segment of the MCB that holds `address`, or 0. */
uint16_t dos_blocks_mcb_at(checker *c, emu16_address address);

void kernel_blocks_on_event(void *context, const emu16_kernel_event *event);
void kernel_blocks_on_service(checker *c, const emu16_service_call *call);

/* ---- programs.c: main, exit, the stack and the null zone ---- */

/* NULL between programs. */
const program_state *programs_current(const checker *c);
void programs_begin(checker *c, uint16_t psp);
/* At the first instruction of a program that has just been loaded. */
bool programs_has_wrong_map(checker *c);
void programs_on_loaded(checker *c);
void programs_set_stack(checker *c, location low, location top);
/* Leaves the stack out of the access hook, wherever it is now, unless it has marks. */
void programs_spare_stack(checker *c);
/* Marks are about to be set in this range. */
void programs_note_marks(checker *c, location start, uint32_t size);
void programs_end(checker *c, uint16_t psp);
emu16_status programs_intercept(checker *c);
bool programs_is_starting(const checker *c);
void programs_skip_start(checker *c);
void programs_on_call(void *context, emu16_far slot, emu16_far outer_slot);
/* A write to the guard below the stack. */
void programs_on_guard(checker *c);
void programs_report_overflow(checker *c, uint32_t stack, const char *what);

/* ---- leaks.c, scarcity.c ---- */

/* Of the blocks since `mark`; on DOS only those of `psp`, unless 0. `kept` is the host's. */
emu16_status leaks_find(checker *c, uint32_t mark, uint16_t psp, emu16_far kept);

/* Counts a request, and says whether it is the one to fail. */
bool scarcity_fails(checker *c, emu16_request_level level);
bool scarcity_on_request(void *context, const char *service, uint32_t bytes);

#endif
