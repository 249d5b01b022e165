/* KERNEL's state. Whatever a snapshot must hold lies in the CPU's reserved memory. */
#ifndef EMU16_KERNEL_H
#define EMU16_KERNEL_H

#include "base/array.h"
#include "base/bits.h"
#include "base/number_map.h"
#include "emu16/win16.h"
#include "machine/machine.h"

#define WINDOWS_3_10 0x0A03U

#define SELECTOR_STEP 8U
#define RING_3 3U /* a selector's low bits; a moveable block's handle lacks the lowest */

enum exception_vector {
    VECTOR_DIVIDE = 0,
    VECTOR_OVERFLOW = 4,
    VECTOR_OPCODE = 6,
    VECTOR_STACK = 12,
    VECTOR_PROTECTION,
    VECTOR_PAGE
};

#define GMEM_MOVEABLE 0x0002U
#define GMEM_NOCOMPACT 0x0010U
#define GMEM_NODISCARD 0x0020U
#define GMEM_ZEROINIT 0x0040U
#define GMEM_MODIFY 0x0080U
#define GMEM_DISCARDABLE 0x0100U
#define GMEM_DDESHARE 0x2000U
#define GMEM_NOTIFY 0x4000U
#define GMEM_DISCARDED 0x4000U

/* The words that start a DGROUP. */
enum instance_word {
    INSTANCE_LOCAL_HEAP = 0x06,
    INSTANCE_STACK_LIMIT = 0x0A,
    INSTANCE_STACK_LOWEST = 0x0C,
    INSTANCE_STACK_END = 0x0E,
    INSTANCE_SIZE = 0x10
};

typedef enum entry_use {
    ENTRY_FREE,
    ENTRY_BLOCK, /* a block's first selector */
    ENTRY_TILE,  /* one of its others */
    ENTRY_BARE   /* a selector that owns no memory */
} entry_use;

/* What KERNEL knows about one LDT entry. Unlike the descriptor, the guest cannot change it. */
typedef struct ldt_entry {
    emu16_address store; /* 0 while discarded */
    uint32_t size;
    uint16_t next, previous; /* entry numbers, in the free list or the list of discardable blocks */
    uint16_t flags;          /* GMEM_ */
    uint16_t owner;
    uint16_t selectors;
    uint16_t open_locks; /* GlobalLock calls not yet undone, whether or not they count */
    uint16_t resource, resource_loads; /* from LoadResource: its place in its module's table */
    uint16_t record;                   /* of an alias or a metafile: its id among the objects */
    uint8_t use;                       /* an entry_use */
    uint8_t kind;                      /* an emu16_segment_kind */
    uint8_t locks, page_locks;
    uint8_t module; /* in a task's or a module's own block: the module's number */
    bool is_listed : 1;
    bool is_fixed : 1;
    bool is_low : 1;    /* from GlobalDosAlloc */
    bool has_spare : 1; /* standard mode's second entry, which follows the tiles */
    bool has_local_heap : 1;
    bool takes_low : 1;     /* a fixed block that counts against the first megabyte */
    bool lacks_records : 1; /* a metafile in which some drawing was not recorded */
    bool is_stranded : 1;   /* an alias whose block has gone */
} ldt_entry;

/* Each list's head is an entry past the end of the LDT. */
enum entry_list {
    LIST_FREE = CPU_LDT_ENTRIES, /* the latest first */
    LIST_DISCARDABLE,            /* unlocked ones, the least recently used first */
    ENTRY_COUNT
};

/* The callbacks that a task can register with TOOLHELP. */
typedef enum watcher_kind {
    WATCHES_EVENTS,
    WATCHES_FAULTS,
    WATCHER_KINDS
} watcher_kind;

typedef struct task {
    uint16_t handle, psp;
    uint8_t module;
    bool is_exiting;
    emu16_far global_notify;
    emu16_far watchers[WATCHER_KINDS];
} task;

/* From timeSetEvent. Times are by cpu_clock. */
typedef struct time_event {
    uint64_t due, period; /* the period is 0 if it fires once */
    emu16_far function;   /* 0 while this place is free */
    uint32_t datum;
    uint16_t id, owner;
} time_event;

#define MOST_TIME_EVENTS 8U

typedef struct vacated_place {
    uint16_t selector, start, end;
} vacated_place;

#define VACATED_COUNT 64U
#define FIXED_SELECTOR_COUNT 10
#define MOST_EXPANSIONS 16U

typedef struct kernel_state {
    /* Selectors and the heaps. */
    emu16_holdings holdings;
    uint32_t low_bytes;         /* in use of the first megabyte */
    uint16_t untouched;         /* entries from this one on have never been in use */
    uint16_t discardable_count; /* the length of that list */
    uint16_t fixed_selectors[FIXED_SELECTOR_COUNT]; /* for constants such as __0040H */
    uint32_t vacated_total;
    vacated_place vacated[VACATED_COUNT]; /* a ring */
    uint64_t entries_used[CPU_LDT_ENTRIES / 64];
    /* In hostile mode, those that have neither changed nor shown their address since a stir. */
    uint64_t entries_stirred[CPU_LDT_ENTRIES / 64];

    /* Tasks. */
    task current, host;
    uint16_t host_segment; /* stack and local heap for calls made between programs */
    uint16_t host_stack;   /* its SP when empty */
    uint16_t environment;
    uint16_t handle_table;    /* the task's file handles, once it has asked for more than 20 */
    uint16_t suspended_count; /* calls that are waiting for a callback */
    uint16_t thunks;          /* MakeProcInstance's code segment, while there is one */
    uint16_t former_thunks;   /* its last selector, by which a second free is recognised */
    uint16_t error_mode;

    /* Modules. */
    uint16_t import_count;
    uint16_t starting_library; /* the low word of `order` of the DLL whose entry point runs, or 0 */
    uint8_t refusing_module;   /* the DLL whose entry point failed last */
    uint32_t loads;            /* modules ever placed */
    uint64_t loaded, retired;  /* sets of module numbers; a retired one has only its symbols left */
    emu16_registers interrupted; /* by the host, to load a DLL */

    /* Interrupts and WIN87EM. */
    emu16_far vectors[256];   /* the guest's interrupt handlers, or 0 where it has set none */
    emu16_far declined_fault; /* the instruction whose fault a watcher has passed on */
    emu16_far x87_handler;
    uint16_t x87_users;
    uint8_t x87_handled; /* the exception flags that were cleared before the handler was called */

    /* The clock. */
    time_event time_events[MOST_TIME_EVENTS];
    uint16_t last_time_event; /* the id that was given out last */
    uint16_t clock_reads;     /* in a row, with next to nothing between them */
    uint64_t clock_read_at;

    /* Handles of objects that Windows keeps for itself. Each is 0 until it is first used. */
    uint16_t atoms;                       /* their table */
    uint16_t expansions[MOST_EXPANSIONS]; /* behind LZEXPAND's handles */
    uint16_t stock_objects[20];
} kernel_state;

/* An array in reserved memory: read through `items`, write through kernel_edit. */
#define RESERVED(type)                                                                             \
    struct {                                                                                       \
        const type *items;                                                                         \
        emu16_address address;                                                                     \
    }

#define RESERVED_EDIT(k, array, index)                                                             \
    cpu_poke((k)->cpu, (k)->array.address + (uint32_t)((index) * sizeof *(k)->array.items),        \
             sizeof *(k)->array.items)

typedef struct kernel {
    emu16 *m;
    cpu *cpu;
    bool is_standard, is_checked, is_hostile, delays_reuse;
    bool keeps_apart; /* local blocks get gaps between them, for the checker */
    uint32_t memory_limit, selector_limit;
    RESERVED(kernel_state) state;
    RESERVED(ldt_entry) entries;
    RESERVED(uint64_t) low_memory_used;
    RESERVED(struct win16_module) modules;
    RESERVED(struct foreign_import) imports;
    RESERVED(struct suspended_call) suspended;
    RESERVED(uint8_t) pool;
    const struct object_table *objects;
    ARRAY(struct resource_file) resource_files;
    ARRAY(struct service) services; /* by stub */
    ARRAY(emu16_import) host_imports;
    number_map export_sizes; /* in bytes, by a module's name and an ordinal */

    void *strings; /* a tsearch tree of names that must last as long as the machine */
    struct dos_services *dos;
    struct user *user;
} kernel;

static inline const kernel_state *state_of(const kernel *k)
{
    return k->state.items;
}

static inline kernel_state *edit_state(kernel *k)
{
    return RESERVED_EDIT(k, state, 0);
}

static inline const ldt_entry *entry_of(const kernel *k, uint16_t selector)
{
    return &k->entries.items[selector / SELECTOR_STEP];
}

static inline ldt_entry *edit_entry(kernel *k, uint16_t selector)
{
    if (k->is_hostile)
        bits_fill(edit_state(k)->entries_stirred, selector / SELECTOR_STEP, 1, false);
    return RESERVED_EDIT(k, entries, selector / SELECTOR_STEP);
}

static inline uint16_t selector_of(unsigned entry_number)
{
    return (uint16_t)(entry_number * SELECTOR_STEP + 7);
}

static inline uint16_t selector_after(uint16_t selector, unsigned steps)
{
    return (uint16_t)(selector + steps * SELECTOR_STEP);
}

static inline bool is_ldt_selector(uint16_t selector)
{
    return (selector & 4) != 0;
}

/* Returns EMU16_NO_MEMORY, with a sentence on why `what` does not fit. */
emu16_status kernel_shortage(kernel *k, const char *what);

/* A copy of `text` that lasts as long as the machine. NULL if the host is out of memory. */
const char *kernel_intern(kernel *k, const char *text);

#endif
