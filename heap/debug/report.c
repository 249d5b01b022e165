/* The heap map, the statistics and the leak log. */
#include "debug/internal.h"

#define MAP_WIDTH 64U

const char __near heap16_dbg_start_up[] = "start-up";
int (*__near heap16_dbg_library_keeps)(const dbg_label __far *block);

static void write_map(char __far *letters, uint16_t first, uint16_t end)
{
    for (; first < end; first++)
        *letters++ = (char)ENTRY(first)->kind;
    *letters = '\0';
}

/* No line spans two regions, so the address that starts it holds for all its blocks. */
void heap16_dbg_log_map(void)
{
    const dbg_region __near *region = ROOTS.regions;
    char letters[MAP_WIDTH + 1];
    uint16_t first;
    uint16_t end;

    for (first = 0; first < ROOTS.blocks; first = end) {
        if (first == region->first + region->length)
            region++;
        end = region->first + region->length;
        if (end - first > MAP_WIDTH)
            end = first + MAP_WIDTH;
        write_map(letters, first, end);
        heap16_dbg_log("map %p %s", heap16_dbg_address(first), (const char __far *)letters);
    }
}

/* Free pieces by class, and last the free basic blocks. */
static void log_free_counts(void)
{
    uint32_t counts[DBG_CLASSES + 1] = {0};
    dbg_item item = {0};
    unsigned size_class;

    while (heap16_dbg_next(&item)) {
        if (item.line == DBG_LINE_FREE)
            counts[heap16_dbg_class_of(item.capacity)]++;
    }
    for (size_class = 0; size_class <= DBG_CLASSES; size_class++) {
        if (counts[size_class] != 0)
            heap16_dbg_log("free: %U of %u bytes", counts[size_class], DBG_PIECE_BYTES(size_class));
    }
}

static void log_statistics(void)
{
    heap16_dbg_log("calls: %U malloc, %U calloc, %U realloc, %U free; %U checks, %U errors",
                   TOTALS.mallocs, TOTALS.callocs, TOTALS.reallocs, TOTALS.frees, TOTALS.checks,
                   TOTALS.errors);
    heap16_dbg_log("in use: %U bytes in %U blocks; at most %U bytes, %U blocks", TOTALS.bytes,
                   TOTALS.blocks, TOTALS.peak_bytes, TOTALS.peak_blocks);
    heap16_dbg_log("memory: %U bytes from the system, %U administration, %U fences and rounding",
                   TOTALS.system, TOTALS.administration, TOTALS.padding);
    log_free_counts();
}

static struct {
    uint32_t bytes, blocks, unknown;
} __near leaked;

static void log_leak(const dbg_label __far *block)
{
    if (block->file == (const char __far *)heap16_dbg_start_up)
        return;
    if (!block->file && heap16_dbg_library_keeps && heap16_dbg_library_keeps(block))
        return;
    leaked.bytes += block->size;
    leaked.blocks++;
    if (!block->file)
        leaked.unknown++;
    if (block->file || FLAG(LOG_UNKNOWN))
        heap16_dbg_log("not freed: %p, %U bytes from %w", block->data, block->size, block->file,
                       block->line);
}

/* A file name is a pointer, so it is followed only if the checksums hold. */
static void log_leaks(void)
{
    dbg_item item = {0};
    dbg_label label;

    if (TOTALS.blocks == 0 || !heap16_dbg_check_admin())
        return;
    leaked.bytes = leaked.blocks = leaked.unknown = 0;
    while (heap16_dbg_next(&item)) {
        if (DBG_IN_USE(&item)) {
            heap16_dbg_label(&item, &label);
            log_leak(&label);
        }
    }
    if (heap16_dbg_survey_annexes)
        heap16_dbg_survey_annexes(log_leak);
    if (leaked.blocks != 0)
        heap16_dbg_log("not freed: %U bytes in %U blocks, %U of unknown origin", leaked.bytes,
                       leaked.blocks, leaked.unknown);
}

static void as_call(void (*report)(void))
{
    if (heap16_dbg_enter("report", NULL, 0)) {
        report();
        heap16_dbg_leave();
    }
}

uint16_t HEAP16_API heap16_debug_map(char __far *letters, uint16_t capacity)
{
    if (capacity != 0)
        write_map(letters, 0, capacity <= ROOTS.blocks ? capacity - 1 : ROOTS.blocks);
    return ROOTS.blocks;
}

void HEAP16_API heap16_debug_log_map(void)
{
    as_call(heap16_dbg_log_map);
}

void HEAP16_API heap16_debug_log_statistics(void)
{
    as_call(log_statistics);
}

void HEAP16_API heap16_debug_log_leaks(void)
{
    as_call(log_leaks);
}

void HEAP16_API heap16_debug_shutdown(void)
{
    if (!heap16_dbg_enter("shutdown", NULL, 0))
        return;
    (void)heap16_dbg_check_heap();
    if (FLAG(LOG_STATS))
        log_statistics();
    if (FLAG(LOG_NON_FREE))
        log_leaks();
    heap16_dbg_leave();
}
