/*
 * The debug heap's parts, from the bottom up: log, admin, regions, runs, divided, items, check.
 * The blocks in DGROUP and those outside it are two zones, each with its own free lists.
 */
#ifndef HEAP16_DEBUG_INTERNAL_H
#define HEAP16_DEBUG_INTERNAL_H

#include "debug/layout.h"
#include "heap16/debug.h"
#include "os/far.h"

#define DBG_FAR_ZONE 0U
#define DBG_NEAR_ZONE DBG_NEAR
#define DBG_ZONES 2U
#define DBG_ZONE_OF(entry_or_region) ((entry_or_region)->flags & DBG_NEAR)
#define DBG_BINS 7U

#define ROOTS heap16_debug_roots
#define TOTALS heap16_debug_totals
#define CALL heap16_dbg_call
#define ENTRY heap16_dbg_entry
#define FLAG(name) ((heap16_dbg_flags & HEAP16_DEBUG_##name) != 0)
#define BLANKS_FREE_MEMORY (FLAG(FREE_BLANK) || FLAG(CHECK_FREE))

extern dbg_roots __near heap16_debug_roots;
extern uint32_t __near heap16_dbg_flags;

/* Both take one word or more. The sum is modulo 65,536. */
int words_equal(const void __far *from, uint16_t value, uint16_t words);
uint16_t sum_words(const void __far *from, uint16_t words);

/* clang-format off */
#pragma aux words_equal = "repe scasw" "mov ax,0" "jne done" "inc ax" "done:" \
    parm [es di] [ax] [cx] value [ax] modify exact [ax cx di]
#pragma aux sum_words = "xor ax,ax" "next: add ax,es:[di]" "inc di" "inc di" "loop next" \
    parm [es di] [cx] value [ax] modify exact [ax cx di]
/* clang-format on */

/* A piece, a run, or a basic block of any other kind. */
typedef struct dbg_item {
    uint8_t __far *start;
    uint32_t capacity;
    uint16_t block;
    uint8_t kind, piece;
    uint16_t line; /* as in the layout; DBG_LINE_SPARE if it is neither in use nor free */
    uint16_t size;
    const char __far *file;
} dbg_item;

#define DBG_IN_USE(item) (((item)->line & ~DBG_FENCED) <= DBG_LAST_LINE)
#define DBG_DATA(item) ((item)->start + DBG_DATA_OFFSET((item)->line))

/* ---- log.c ---- */

/* The call under way. */
typedef struct dbg_call {
    const char __far *name;
    const char __far *file;
    unsigned line;
    uint8_t busy;
    uint8_t quiet;        /* errors are counted in `errors` only */
    uint16_t errors;      /* met so far */
    uint16_t since_check; /* calls since the last periodic check */
} dbg_call;

extern dbg_call __near heap16_dbg_call;

/* Logs a line. %u uint16_t, %U uint32_t, %p and %s far pointers, %w a far file name and a line. */
void heap16_dbg_log(const char __far *format, ...);

/* These report the error and return 0. */
int heap16_dbg_fail(int error, const void __far *where);
int heap16_dbg_fail_item(int error, const dbg_item __far *item);

/* What a message says of a block in use, wherever it lies. */
typedef struct dbg_label {
    const void __far *data;
    uint32_t size;
    const char __far *file;
    uint16_t line;
} dbg_label;

int heap16_dbg_fail_block(int error, const dbg_label __far *block);
void heap16_dbg_label(const dbg_item __far *item, dbg_label __far *label);

/* ---- admin.c: the checksummed blocks ---- */

void heap16_dbg_format(dbg_admin __far *admin, uint16_t number);
int heap16_dbg_has_magic(const dbg_admin __far *admin);
const dbg_entry __far *heap16_dbg_entry(uint16_t block);

/* Each change to a record lies between an edit and a seal, which keep the checksum. One at a time.
 */
dbg_entry __far *heap16_dbg_edit_entry(uint16_t block);
dbg_slot __far *heap16_dbg_edit_slot(dbg_admin __far *sheet, uint16_t slot);
void heap16_dbg_seal(void);

/* Sets the blocks' kind, and their bits in the free-space bitmask. */
void heap16_dbg_mark(uint16_t first, uint16_t count, uint8_t kind);
int heap16_dbg_marked_free(uint16_t block);

/* By the bitmask; ROOTS.blocks if there is none. */
uint16_t heap16_dbg_next_free(uint16_t from);

/* ---- regions.c: addresses, and memory from the system ---- */

/* Where a zone's memory comes from. */
typedef struct dbg_supplier {
    void __far *(*get)(uint32_t bytes);
    int (*resize)(void __far *base, uint32_t bytes); /* never moves the block; may be NULL */
    int (*shrink)(void __far *base, uint32_t from, uint32_t to); /* to 0 bytes frees the block */
    uint16_t (*blocks_left)(void); /* NULL, or the heap takes that many at once */
} dbg_supplier;

/* Set by whoever uses the near zone. */
extern const dbg_supplier __near *__near heap16_dbg_near_supplier;

uint8_t __far *heap16_dbg_address(uint16_t block);

/* Returns the block in the high word and the offset in it in the low one, or DBG_NOWHERE. */
uint32_t heap16_dbg_locate(const void __far *pointer);
#define DBG_NOWHERE 0xFFFFFFFFUL

/* Both add blocks to the end of the row, without entries, or return 0. */
int heap16_dbg_extend_region(unsigned zone, uint16_t count);
int heap16_dbg_add_region(unsigned zone, uint16_t count);

/* Gives the last `count` blocks, all of one region, back to their supplier, or returns 0. */
int heap16_dbg_shorten_region(uint16_t count);

/* ---- runs.c: free basic blocks ---- */

extern uint16_t __near heap16_dbg_bins[DBG_ZONES][DBG_BINS];
extern uint8_t __near heap16_dbg_untidy; /* something was freed since the last tidying */

extern uint8_t __near heap16_dbg_frozen; /* the heap may not grow */

unsigned heap16_dbg_bin_of(uint16_t length);

/* Returns the first of `count` blocks of kind DBG_REST, or 0. May move administration blocks. */
uint16_t heap16_dbg_take_run(unsigned zone, uint16_t count);

/* Takes the blocks from `first`, which follows a block in use, if all are free. Else returns 0. */
int heap16_dbg_take_adjacent(uint16_t first, uint16_t count);

void heap16_dbg_release_run(uint16_t first, uint16_t count);
void heap16_dbg_tidy(void);

/* Makes the free run that ends the row at least `count` blocks long, or returns 0. */
int heap16_dbg_grow(unsigned zone, uint16_t count);

/* Gives back the free blocks that end the row. */
void heap16_dbg_trim(void);

/* ---- divided.c: pieces and their slots ---- */

extern uint16_t __near heap16_dbg_open_blocks[DBG_ZONES][DBG_CLASSES];

/* The sheet with this divided block's slots; NULL, after a report, if it is damaged. */
dbg_admin __far *heap16_dbg_sheet_of(const dbg_entry __far *divided);

/* Sets the item's block and piece, which count as used from now on. Returns 0 if out of memory. */
int heap16_dbg_take_piece(unsigned zone, unsigned size_class, dbg_item __far *item);
void heap16_dbg_release_piece(const dbg_item __far *item);

/* How many pieces are free now, and how many more could be cut from so many free blocks. */
uint16_t heap16_dbg_free_pieces(unsigned zone, unsigned size_class);
uint16_t heap16_dbg_pieces_in(uint16_t blocks, unsigned size_class);

void heap16_dbg_reclaim_divided(void);
void heap16_dbg_sheet_moved(uint16_t from, uint16_t to);

/* ---- items.c ---- */

/* Fills in the item that its block and piece name. Returns 0, after a report, if it cannot. */
int heap16_dbg_load(dbg_item __far *item);

/* Moves on to the next item. Start from block 0. Returns 0 after the last. */
int heap16_dbg_next(dbg_item __far *item);

/* Loads the item that `pointer` lies in and returns the offset; or reports, and gives DBG_OUTSIDE.
 */
uint16_t heap16_dbg_item_at(const void __far *pointer, dbg_item __far *item);
#define DBG_OUTSIDE 0xFFFFU

/* Loads the item in use whose data is at `pointer`, or reports why there is none. */
int heap16_dbg_find(const void __far *pointer, dbg_item __far *item);

/* Records the item's size, line and file, and writes its fences. */
void heap16_dbg_store(const dbg_item __far *item);

int heap16_dbg_check_fences(const dbg_item __far *item);
void heap16_dbg_fill(uint8_t __far *to, uint8_t value, uint16_t bytes);

/* What free memory and new blocks hold: DBG_BLANK twice, unless _heapset has chosen a byte. */
extern uint16_t __near heap16_dbg_blank_word;

/* For free memory. Each does nothing unless the flags ask for it. */
void heap16_dbg_blank(uint8_t __far *start, uint16_t bytes);
int heap16_dbg_check_blank(const uint8_t __far *start, uint16_t bytes);

/* ---- check.c, report.c, calls.c and allocate.c ---- */

/* The file of the blocks that the C library takes before main, such as argv. They are no leaks. */
extern const char __near heap16_dbg_start_up[];

/* NULL, or a test for those of them that come too late to be given that file. */
extern int (*__near heap16_dbg_library_keeps)(const dbg_label __far *block);

/*
 * NULL until there are huge or based blocks. It checks all of those, or with `visit` passes each
 * that is in use to that instead.
 */
typedef void dbg_visitor(const dbg_label __far *block);
extern void (*__near heap16_dbg_survey_annexes)(dbg_visitor *visit);

/* Keep the totals and the log of transactions. `padding` is what the block takes beyond its size.
 */
void heap16_dbg_count_in(const void __far *data, uint32_t size, uint16_t padding);
void heap16_dbg_count_out(uint32_t size, uint16_t padding);
void heap16_dbg_log_transaction(const char __far *verb, const void __far *data, uint32_t size);

int heap16_dbg_check_admin(void);
int heap16_dbg_check_heap(void);
void heap16_dbg_log_map(void);

/* Brackets each public call. If `enter` returns 0, the call fails without `leave`. */
int heap16_dbg_enter(const char __far *name, const char __far *file, unsigned line);
void heap16_dbg_leave(void);

/* Counts an allocation or a free, and checks the whole heap if that is due. */
void heap16_dbg_count_call(void);

/* As heap16_dbg_enter, and then adds the call to `total` and counts it. */
int heap16_dbg_enter_counted(const char __far *name, uint32_t __near *total, const char __far *file,
                             unsigned line);

/* A public call: tidies and trims. */
void heap16_dbg_give_back(void);

/* NULL, or asks the program to free memory in a zone. Returns 0 if it did not. */
extern int (*__near heap16_dbg_ask_for_memory)(unsigned zone, uint16_t size);

/* The public calls with a choice of zone. The far one falls back on the near one, if in use. */
void __far *heap16_dbg_malloc(unsigned zone, uint32_t size, const char __far *file, unsigned line);
void __far *heap16_dbg_calloc(unsigned zone, uint32_t size, const char __far *file, unsigned line);
void __far *heap16_dbg_realloc(unsigned zone, void __far *block, uint32_t size,
                               const char __far *file, unsigned line);

/* Of a request with its fences. DBG_CLASSES stands for a run. */
unsigned heap16_dbg_class_of(uint32_t bytes);

/* Resizes without moving, or makes the block as large as it can and returns NULL. */
void __far *heap16_dbg_expand(void __far *block, uint16_t size);

#endif
