/* malloc, calloc, realloc, free and examine. */
#include "debug/internal.h"

#define LARGEST_PIECE DBG_PIECE_BYTES(DBG_CLASSES - 1)

int (*__near heap16_dbg_ask_for_memory)(unsigned zone, uint16_t size);

/* The caller's line, as the layout keeps it. */
static uint16_t line_word(int fenced)
{
    return (CALL.line < DBG_LAST_LINE ? CALL.line : DBG_LAST_LINE) | (fenced ? DBG_FENCED : 0);
}

/* Tested before the fences are added, which would wrap a size near 4 GiB. */
static int size_is_valid(uint32_t size, uint16_t line)
{
    if (size == 0)
        return heap16_dbg_fail(HEAP16_DEBUG_ZERO_SIZE, NULL);
    if (size > UINT16_MAX || size + DBG_FENCES(line) > 0x10000UL)
        return heap16_dbg_fail(HEAP16_DEBUG_TOO_LARGE, NULL);
    return 1;
}

unsigned heap16_dbg_class_of(uint32_t bytes)
{
    unsigned size_class = 0;

    while (size_class < DBG_CLASSES && bytes > DBG_PIECE_BYTES(size_class))
        size_class++;
    return size_class;
}

void heap16_dbg_log_transaction(const char __far *verb, const void __far *data, uint32_t size)
{
    if (FLAG(LOG_TRANS))
        heap16_dbg_log("%s at %w %s %p, %U bytes", CALL.name, CALL.file, CALL.line, verb, data,
                       size);
}

void heap16_dbg_count_in(const void __far *data, uint32_t size, uint16_t padding)
{
    TOTALS.bytes += size;
    TOTALS.padding += padding;
    if (TOTALS.bytes > TOTALS.peak_bytes)
        TOTALS.peak_bytes = TOTALS.bytes;
    if (++TOTALS.blocks > TOTALS.peak_blocks)
        TOTALS.peak_blocks = TOTALS.blocks;
    heap16_dbg_log_transaction("gave", data, size);
}

void heap16_dbg_count_out(uint32_t size, uint16_t padding)
{
    TOTALS.bytes -= size;
    TOTALS.padding -= padding;
    TOTALS.blocks--;
}

static void count_out(const dbg_item __far *item)
{
    heap16_dbg_count_out(item->size, (uint16_t)item->capacity - item->size);
}

/* Records the item with a new size. The first `kept` bytes stay as they are. */
static void __far *hand_out(dbg_item __far *item, uint16_t size, uint16_t kept)
{
    item->size = size;
    if (FLAG(ALLOC_BLANK) && size > kept)
        heap16_dbg_fill(DBG_DATA(item) + kept, (uint8_t)heap16_dbg_blank_word, size - kept);
    heap16_dbg_store(item);
    heap16_dbg_count_in(DBG_DATA(item), size, (uint16_t)item->capacity - size);
    return DBG_DATA(item);
}

static int grows_down_at(uint16_t block)
{
    return (ENTRY(block)->flags & DBG_DOWN) != 0;
}

static uint32_t capacity_of(uint16_t length)
{
    return far_multiply(length, DBG_BLOCK_BYTES);
}

static int take_run(unsigned zone, uint16_t length, dbg_item __far *item)
{
    uint16_t first = heap16_dbg_take_run(zone, length);

    if (!first)
        return 0;
    item->block = grows_down_at(first) ? first + length - 1 : first;
    item->kind = DBG_START;
    item->start = heap16_dbg_address(item->block);
    item->capacity = capacity_of(length);
    return 1;
}

static int take_piece(unsigned zone, unsigned size_class, dbg_item __far *item)
{
    if (!heap16_dbg_take_piece(zone, size_class, item) || !heap16_dbg_load(item))
        return 0;
    (void)heap16_dbg_check_blank(item->start, (uint16_t)item->capacity);
    return 1;
}

static int take(unsigned zone, uint32_t bytes, dbg_item __far *item)
{
    return bytes > LARGEST_PIECE ? take_run(zone, DBG_RUN_LENGTH((uint16_t)bytes), item)
                                 : take_piece(zone, heap16_dbg_class_of(bytes), item);
}

/* The program will call the heap, so the call under way is left and then entered again. */
static int program_frees_memory(unsigned zone, uint16_t size)
{
    const char __far *name = CALL.name;
    const char __far *file = CALL.file;
    unsigned line = CALL.line;
    int freed_some;

    if (!heap16_dbg_ask_for_memory)
        return 0;
    heap16_dbg_leave();
    freed_some = heap16_dbg_ask_for_memory(zone, size);
    return heap16_dbg_enter(name, file, line) && freed_some;
}

static int take_or_ask(unsigned zone, uint16_t size, uint32_t bytes, dbg_item __far *item)
{
    while (!take(zone, bytes, item)) {
        if (!program_frees_memory(zone, size))
            return 0;
    }
    return 1;
}

static void __far *allocate(unsigned zone, uint32_t size)
{
    uint16_t line = line_word(FLAG(CHECK_FENCE));
    uint32_t bytes = size + DBG_FENCES(line);
    dbg_item item;

    if (!size_is_valid(size, line))
        return NULL;
    if (!take_or_ask(zone, (uint16_t)size, bytes, &item) &&
        !(zone == DBG_FAR_ZONE && heap16_dbg_near_supplier &&
          take_or_ask(DBG_NEAR_ZONE, (uint16_t)size, bytes, &item))) {
        (void)heap16_dbg_fail(HEAP16_DEBUG_NO_MEMORY, NULL);
        return NULL;
    }
    item.line = line;
    item.file = CALL.file;
    return hand_out(&item, (uint16_t)size, 0);
}

/* Frees all of a run but the `kept` blocks at its start. */
static void shorten_run(dbg_item __far *item, uint16_t kept)
{
    uint16_t length = DBG_RUN_LENGTH((uint16_t)item->capacity);

    if (kept == length)
        return;
    heap16_dbg_release_run(
        grows_down_at(item->block) ? item->block - length + 1 : item->block + kept, length - kept);
    item->capacity = capacity_of(kept);
}

static void release(dbg_item __far *item)
{
    heap16_dbg_log_transaction("freed", DBG_DATA(item), item->size);
    count_out(item);
    if (item->kind == DBG_DIVIDED)
        heap16_dbg_release_piece(item);
    else
        shorten_run(item, 0);
}

/* `size` and the fences fit the item. A piece's slack is one byte, so it may stay larger. */
static void __far *resize_in_place(dbg_item __far *item, uint16_t size)
{
    uint16_t fences = DBG_FENCES(item->line);

    count_out(item);
    if (item->kind == DBG_START)
        shorten_run(item, DBG_RUN_LENGTH(size + fences));
    else if ((uint16_t)item->capacity - fences - size > UINT8_MAX)
        size = (uint16_t)item->capacity - fences - UINT8_MAX;
    return hand_out(item, size, item->size);
}

static int find_intact(const void __far *block, dbg_item __far *item)
{
    return heap16_dbg_find(block, item) && heap16_dbg_check_fences(item);
}

/* A run in a heap that grows up can take in the free blocks above it. */
static int make_room(dbg_item __far *item, uint32_t bytes)
{
    uint16_t length = DBG_RUN_LENGTH((uint16_t)item->capacity);
    uint16_t more = DBG_RUN_LENGTH((uint16_t)bytes) - length;

    if (bytes <= item->capacity)
        return 1;
    if (item->kind != DBG_START || bytes > 0x10000UL || grows_down_at(item->block) ||
        !heap16_dbg_take_adjacent(item->block + length, more))
        return 0;
    item->capacity += capacity_of(more);
    TOTALS.padding += capacity_of(more);
    return 1;
}

static void __far *reallocate(unsigned zone, void __far *block, uint32_t size)
{
    dbg_item item;
    uint32_t bytes;
    uint8_t __far *moved;
    uint16_t kept;

    if (!find_intact(block, &item) || !size_is_valid(size, item.line))
        return NULL;
    bytes = size + DBG_FENCES(item.line);
    if (!FLAG(REALLOC_COPY) && heap16_dbg_class_of(bytes) == heap16_dbg_class_of(item.capacity) &&
        make_room(&item, bytes)) {
        item.line = line_word(item.line & DBG_FENCED);
        item.file = CALL.file;
        return resize_in_place(&item, (uint16_t)size);
    }
    moved = allocate(zone, size);
    if (!moved)
        return NULL;
    kept = size < item.size ? (uint16_t)size : item.size;
    far_copy_words(moved, DBG_DATA(&item), kept / 2);
    moved[kept - 1] = DBG_DATA(&item)[kept - 1];
    release(&item);
    return moved;
}

int heap16_dbg_enter_counted(const char __far *name, uint32_t __near *total, const char __far *file,
                             unsigned line)
{
    if (!heap16_dbg_enter(name, file, line))
        return 0;
    ++*total;
    heap16_dbg_count_call();
    return 1;
}

static void __far *leave(void __far *result)
{
    heap16_dbg_leave();
    return result;
}

void __far *heap16_dbg_malloc(unsigned zone, uint32_t size, const char __far *file, unsigned line)
{
    return heap16_dbg_enter_counted("malloc", &TOTALS.mallocs, file, line)
               ? leave(allocate(zone, size))
               : NULL;
}

void __far *heap16_dbg_calloc(unsigned zone, uint32_t size, const char __far *file, unsigned line)
{
    void __far *block;

    if (!heap16_dbg_enter_counted("calloc", &TOTALS.callocs, file, line))
        return NULL;
    block = allocate(zone, size);
    if (block)
        heap16_dbg_fill(block, 0, (uint16_t)size);
    return leave(block);
}

void __far *heap16_dbg_realloc(unsigned zone, void __far *block, uint32_t size,
                               const char __far *file, unsigned line)
{
    if (!heap16_dbg_enter_counted("realloc", &TOTALS.reallocs, file, line))
        return NULL;
    return leave(block ? reallocate(zone, block, size) : allocate(zone, size));
}

void __far *heap16_dbg_expand(void __far *block, uint16_t size)
{
    dbg_item item;

    if (!heap16_dbg_enter_counted("_expand", &TOTALS.reallocs, NULL, 0))
        return NULL;
    if (!find_intact(block, &item))
        return leave(NULL);
    if (make_room(&item, (uint32_t)size + DBG_FENCES(item.line)))
        return leave(resize_in_place(&item, size ? size : 1));
    while (make_room(&item, item.capacity + 1))
        continue;
    /* Without fences the longest run has one byte more than a size can say. */
    size = (uint16_t)item.capacity - DBG_FENCES(item.line);
    (void)resize_in_place(&item, size ? size : UINT16_MAX);
    return leave(NULL);
}

void __far *HEAP16_API heap16_debug_malloc(uint32_t size, const char __far *file, unsigned line)
{
    return heap16_dbg_malloc(DBG_FAR_ZONE, size, file, line);
}

void __far *HEAP16_API heap16_debug_calloc(uint16_t count, uint16_t size, const char __far *file,
                                           unsigned line)
{
    return heap16_dbg_calloc(DBG_FAR_ZONE, far_multiply(count, size), file, line);
}

void __far *HEAP16_API heap16_debug_realloc(void __far *block, uint32_t size,
                                            const char __far *file, unsigned line)
{
    return heap16_dbg_realloc(DBG_FAR_ZONE, block, size, file, line);
}

int HEAP16_API heap16_debug_free(void __far *block, const char __far *file, unsigned line)
{
    dbg_item item;
    int found;

    if (!heap16_dbg_enter_counted("free", &TOTALS.frees, file, line))
        return 0;
    found = find_intact(block, &item);
    if (found)
        release(&item);
    heap16_dbg_leave();
    return found;
}

int HEAP16_API heap16_debug_examine(const void __far *block, heap16_debug_origin __far *origin)
{
    dbg_item item;
    int found;

    if (!heap16_dbg_enter("examine", NULL, 0))
        return 0;
    found = heap16_dbg_find(block, &item);
    if (found) {
        origin->file = item.file;
        origin->line = item.line & ~DBG_FENCED;
        origin->size = item.size;
    }
    heap16_dbg_leave();
    return found;
}
