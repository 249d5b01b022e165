/* What the services share: DOS's state, and the call in progress. */
#ifndef EMU16_DOS_CALL_H
#define EMU16_DOS_CALL_H

#include "base/array.h"
#include "base/pc.h"
#include "os/host/host.h"
#include "os/services/services.h"

#define DOS_ENVIRONMENT_LIMIT 0x7F00U /* leaves room for the program's path within 32 KiB */
#define DOS_LINE_SIZE 128U
#define DOS_SEARCHES 256U
#define DOS_LONG_SEARCHES 64U
#define DOS_CREATED_NAMES 256U
#define DOS_TWINS 32U
#define DOS_PARSED_NAMES 8U
#define DOS_TEXT_SIZE 260U /* of a path as the guest gives it */

_Static_assert(DOS_PATH_SIZE == PATH_SIZE, "paths pass between the services and the host");

enum {
    PSP_MEMORY_END = 0x02,
    PSP_CPM_CALL = 0x05,
    PSP_VECTORS = 0x0A, /* 22h, 23h and 24h */
    PSP_PARENT = 0x16,
    PSP_HANDLES = 0x18,
    PSP_ENVIRONMENT = 0x2C,
    PSP_STACK = 0x2E,
    PSP_HANDLE_COUNT = 0x32,
    PSP_HANDLE_TABLE = 0x34,
    PSP_PREVIOUS = 0x38, /* only SHARE uses it */
    PSP_VERSION = 0x40,
    PSP_FAR_CALL = 0x50,
    PSP_FIRST_FCB = 0x5C,
    PSP_SECOND_FCB = 0x6C,
    PSP_TAIL = 0x80,
    PSP_HANDLES_SIZE = 20
};

/* The national tables, numbered as by 65h. */
enum {
    TABLE_CAPITALS = 2,
    TABLE_FILE_CAPITALS = 4,
    TABLE_COLLATION = 6,
    TABLE_LEAD_BYTES = 7,
    TABLE_COUNT
};

/* Bits for the memory managers. */
enum {
    DRIVER_EMS = 1,
    DRIVER_XMS = 2
};

typedef struct dos_state {
    uint16_t psp;
    uint16_t last_error;
    emu16_far transfer_area;
    uint8_t drive; /* the current one, from A as 0 */
    bool checks_break, verifies;
    bool after_return;      /* the last key was CR, so an LF is the same key */
    uint16_t idle_polls;    /* keyboard checks since anything else happened */
    uint8_t missed_drivers; /* looked for in vain, since the program last named a file */
    char line[DOS_LINE_SIZE + 2];
    uint8_t line_length, line_taken;
    int64_t clock_offset; /* microseconds, from setting the date or the time */
    uint32_t search_uses;
    uint32_t date_read_at; /* the stamp when the guest last asked for the date; 0 if it has not */
} dos_state;

typedef enum dos_file_kind {
    FILE_FREE,
    FILE_ON_DISK,
    FILE_REDIRECTED, /* a standard stream that the guest sees as a file */
    FILE_CON,
    FILE_NUL,
    FILE_PORT /* AUX, PRN and the like */
} dos_file_kind;

/* What a name may do to the file that it leads to, from least to most. */
typedef enum name_claim {
    CLAIM_NONE,
    CLAIM_READS,   /* it cannot be told which file is meant, so none may be changed */
    CLAIM_BORROWS, /* any change is made to a copy, under the name as it was given */
    CLAIM_SHARES,  /* the cut name of what this run made: only replacing it makes another file */
    CLAIM_OWNS
} name_claim;

/* An entry of the system file table, which handles and FCBs refer to. */
typedef struct dos_open_file {
    host_file host;
    uint32_t position;
    uint32_t sent;       /* bytes written, if it is a stream */
    uint32_t stamp;      /* from 5701h, to be set again at the close; otherwise 0 */
    uint32_t references; /* 0 for the standard five, which never close */
    uint16_t fcb_owner;  /* the PSP, if opened through an FCB */
    uint8_t kind;        /* a dos_file_kind */
    uint8_t mode;        /* AL of 3Dh */
    uint8_t stream;
    bool written, is_raw;
    uint8_t claim;                /* a name_claim */
    char spelling[SPELLING_SIZE]; /* by which it was opened */
} dos_open_file;

typedef struct dos_search {
    uint32_t serial, last_use;
    char folder[PATH_SIZE];
    char last[NAME_SIZE];
    uint8_t dots_left; /* "." and ".." come first */
} dos_search;

/* A search by the host's names, for the long-name calls and the shell. */
typedef struct long_search {
    char path[PATH_SIZE];        /* the folder; with `is_single` the one thing to find */
    char pattern[SPELLING_SIZE]; /* for long names. If it is empty, the mask decides */
    char mask[MASK_SIZE];
    char last[NAME_SIZE];
    uint8_t attributes, required_attributes;
    uint8_t claim; /* of `path` */
    uint8_t dots_left;
    bool is_single, is_over;
    uint16_t owner; /* the PSP that has a handle for it, or 0 */
} long_search;

typedef struct dos_folder {
    char path[PATH_SIZE]; /* empty until the drive's folder is first set, which means the root */
    bool is_borrowed;
} dos_folder;

typedef struct dos_created_name {
    char folder[PATH_SIZE];
    char alias[NAME_SIZE], cut[NAME_SIZE];
    bool was_listed; /* a search that fits the long name has shown the cut one */
} dos_created_name;

typedef struct dos_parsed_name {
    uint16_t fcb_offset;
    char mask[MASK_SIZE];
    char text[SPELLING_SIZE - NAME_SIZE]; /* leaves room for another extension */
} dos_parsed_name;

/* Ring buffers of the names that were used most recently. */
typedef struct dos_spellings {
    uint32_t created_count, parsed_count, twin_count;
    char twins[DOS_TWINS][PATH_SIZE]; /* by their aliases */
    /* The file that the latest search has borrowed for another name, and the process that asked. */
    char found_instead[PATH_SIZE];
    uint16_t finder;
    dos_parsed_name parsed[DOS_PARSED_NAMES];
    dos_created_name created[DOS_CREATED_NAMES];
} dos_spellings;

/* All that a snapshot holds of the services. */
typedef struct dos_saved {
    dos_state state;
    dos_open_file files[HOST_FILE_SLOTS];
    dos_search searches[DOS_SEARCHES];
    dos_folder folders[DRIVE_COUNT];
    long_search long_searches[DOS_LONG_SEARCHES];
    dos_spellings spellings;
} dos_saved;

/* A row of a table of functions. A row of zeros ends the table. */
typedef struct dos_function {
    uint8_t number; /* AH for INT 21h, otherwise the vector */
    dos_error (*serve)(dos_services *dos);
    void (*perform)(dos_services *dos); /* in its place, for a function that cannot fail */
    bool reports;   /* the carry flag tells the guest of an error, and AX gives its code */
    uint32_t value; /* tells apart the rows that share a `serve` */
    dos_error (*on_file)(dos_services *dos, dos_open_file *file); /* for serve_handle */
} dos_function;

extern const dos_function clock_functions[], console_functions[], fcb_functions[],
    handle_functions[], long_name_functions[], path_functions[], search_functions[];

/* What a call has had from standard input. */
typedef enum dos_input {
    INPUT_UNTOUCHED,
    INPUT_GIVEN,
    INPUT_ENDED
} dos_input;

/* What a call has met that DOS passes to a handler of the program's. */
typedef enum dos_trouble {
    TROUBLE_NONE,
    TROUBLE_BREAK,
    TROUBLE_DEVICE,
    TROUBLE_DISK
} dos_trouble;

struct dos_services {
    emu16 *m;
    const dos_function *functions[256]; /* by AH; NULL if unsupported */
    dos_host *host;
    const dos_saved *saved;
    char *environment;
    size_t environment_size;

    uint32_t drives;  /* a bit for each, from A */
    uint16_t version; /* 330 for 3.30 */
    bool redirected[3];
    bool real_clock;
    uint8_t memory_drivers; /* those that the machine has */
    uint64_t boot_time;     /* by the real clock */
    /* In guest memory, where the system provides them; otherwise 0. */
    emu16_far case_map;
    emu16_far tables[TABLE_COUNT];

    /* For the system, which clears them before a call. */
    dos_input input;
    dos_trouble trouble;

    /* Set by dos_enter. */
    dos_state *state;
    emu16_registers r; /* the guest gets them only if `status` stays EMU16_OK */
    const dos_function *function;
    emu16_far caller;
    emu16_status status;  /* once it is not OK, reads give zeros and nothing has any effect */
    bool uses_long_names; /* then no name borrows a file, and a new one keeps its case */
    char name[8];         /* of the call, as in the log */
    uint8_t buffer[0x10000];
};

static inline uint8_t low_byte(uint16_t word)
{
    return (uint8_t)word;
}

static inline uint8_t high_byte(uint16_t word)
{
    return (uint8_t)(word >> 8);
}

static inline uint16_t make_word(unsigned high, unsigned low)
{
    return (uint16_t)((high & 0xFFU) << 8 | (low & 0xFFU));
}

static inline uint32_t make_dword(uint16_t high, uint16_t low)
{
    return (uint32_t)high << 16 | low;
}

static inline void set_al(dos_services *dos, unsigned value)
{
    dos->r.ax = make_word(high_byte(dos->r.ax), value);
}

static inline void set_flag(dos_services *dos, uint16_t flag, bool on)
{
    dos->r.flags = (uint16_t)(on ? dos->r.flags | flag : dos->r.flags & ~flag);
}

static inline emu16_far ds_dx(const dos_services *dos)
{
    return emu16_make_far(dos->r.ds, dos->r.dx);
}

static inline emu16_far ds_si(const dos_services *dos)
{
    return emu16_make_far(dos->r.ds, dos->r.si);
}

static inline emu16_far es_di(const dos_services *dos)
{
    return emu16_make_far(dos->r.es, dos->r.di);
}

static inline emu16_far es_bx(const dos_services *dos)
{
    return emu16_make_far(dos->r.es, dos->r.bx);
}

static inline emu16_far in_psp(const dos_services *dos, uint16_t offset)
{
    return emu16_make_far(dos->state->psp, offset);
}

/* As 30h gives it in AX. */
static inline uint16_t version_word(const dos_services *dos)
{
    return make_word(dos->version % 100U, dos->version / 100U);
}

/* ---- call.c ---- */

/* Starts any use of the services. */
void dos_enter(dos_services *dos);

/* Whether INT 21h had come as far as this function in the version that is reported. */
bool dos_has_function(const dos_services *dos, uint8_t number);

/* Leaves out those that came with a later version of DOS. */
void dos_add_functions(dos_services *dos, const dos_function *table);

/* Serves INT `vector` on the CPU's registers, and logs it. A NULL `function` is unsupported. */
emu16_status dos_run_logged(dos_services *dos, uint8_t vector, const dos_function *function,
                            emu16_far caller);

/* Ends the run, naming the call with its AX. */
dos_error dos_unsupported(dos_services *dos);

void dos_fetch(dos_services *dos, emu16_far from, void *to, uint32_t size);
void dos_store(dos_services *dos, emu16_far to, const void *from, uint32_t size);

/* For a buffer of 3Fh or 40h. In real mode it goes on past offset FFFFh, where others wrap. */
void dos_fetch_linear(dos_services *dos, emu16_far from, void *to, uint16_t size);
void dos_store_linear(dos_services *dos, emu16_far to, const void *from, uint16_t size);

/* These move a little-endian number of up to four bytes. */
uint32_t dos_fetch_number(dos_services *dos, emu16_far from, uint32_t size);
void dos_store_number(dos_services *dos, emu16_far to, uint32_t value, uint32_t size);
#define dos_fetch8(dos, from) ((uint8_t)dos_fetch_number(dos, from, 1))
#define dos_fetch16(dos, from) ((uint16_t)dos_fetch_number(dos, from, 2))
#define dos_fetch32(dos, from) dos_fetch_number(dos, from, 4)
#define dos_store16(dos, to, value) dos_store_number(dos, to, value, 2)
#define dos_store32(dos, to, value) dos_store_number(dos, to, value, 4)

void dos_fetch_text(dos_services *dos, emu16_far from, char text[DOS_TEXT_SIZE]);
void dos_store_text(dos_services *dos, emu16_far to, const char *text); /* with its NUL */

host_reply dos_ask(dos_services *dos, host_request request);
#define dos_look_up(dos, name) dos_ask(dos, (host_request){.action = HOST_LOOK_UP, .path = (name)})

/* For functions that always give the same AL, or the same dos_error: their row's `value`. */
dos_error serve_fixed_al(dos_services *dos);
dos_error serve_fixed_outcome(dos_services *dos);

/* Sets ES:BX, and returns DOS_OK. */
dos_error dos_give_pointer(dos_services *dos, emu16_far pointer);

#endif
