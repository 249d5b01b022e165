/* The table of annexes has a system block of its own, out of the way of their overruns. */
#include "debug/dropin/annexes.h"
#include "os/huge.h"

#define TABLE heap16_debug_annexes
#define FIRST_CAPACITY 32U
#define MOST_ANNEXES 4096U
#define ANNEX_WORDS (sizeof(dbg_annex) / 2)

dbg_annexes __near heap16_debug_annexes;
dbg_surveyor *__near heap16_dbg_surveyors[2];

static int is_sound(const dbg_annex __far *annex)
{
    return sum_words(annex, ANNEX_WORDS) == 0 || heap16_dbg_fail(HEAP16_DEBUG_BAD_CHECKSUM, annex);
}

static void survey(dbg_visitor *visit)
{
    for (uint16_t i = 0; i < TABLE.count; i++) {
        if (is_sound(ANNEX(i)))
            heap16_dbg_surveyors[ANNEX(i)->is_based](ANNEX(i), visit);
    }
}

dbg_annex __far *heap16_dbg_find_annex(uint16_t segment, int is_based)
{
    for (uint16_t i = 0; i < TABLE.count; i++) {
        dbg_annex __far *annex = ANNEX(i);

        if (annex->segment == segment && annex->is_based == is_based)
            return is_sound(annex) ? annex : NULL;
    }
    return NULL;
}

int heap16_dbg_prepare_annex(void)
{
    uint16_t capacity = TABLE.capacity ? 2 * TABLE.capacity : FIRST_CAPACITY;
    uint16_t segment;

    if (TABLE.count < TABLE.capacity)
        return 1;
    segment = capacity <= MOST_ANNEXES ? heap16_os_get(far_multiply(capacity, sizeof(dbg_annex)),
                                                       heap16_os_module_flags())
                                       : 0;
    if (segment == 0)
        return 0;
    if (TABLE.segment != 0) {
        far_copy_words(far_make(segment, 0), ANNEX(0), TABLE.count * ANNEX_WORDS);
        heap16_os_return(TABLE.segment);
    }
    TABLE.segment = segment;
    TABLE.capacity = capacity;
    heap16_dbg_survey_annexes = survey;
    return 1;
}

void heap16_dbg_add_annex(uint16_t segment, int is_based, uint32_t size)
{
    dbg_annex __far *annex = ANNEX(TABLE.count++);

    annex->segment = segment;
    annex->is_based = is_based;
    annex->file = (uint32_t)CALL.file;
    annex->line = CALL.line;
    annex->size = 0;
    heap16_dbg_resize_annex(annex, size);
}

void heap16_dbg_resize_annex(dbg_annex __far *annex, uint32_t size)
{
    TOTALS.system += size - annex->size;
    annex->size = size;
    annex->checksum = 0;
    annex->checksum = -sum_words(annex, ANNEX_WORDS);
}

void heap16_dbg_remove_annex(dbg_annex __far *annex)
{
    TOTALS.system -= annex->size;
    far_copy_words(annex, ANNEX(--TABLE.count), ANNEX_WORDS);
    if (TABLE.count == 0) {
        heap16_os_return(TABLE.segment);
        TABLE.segment = TABLE.capacity = 0;
    }
}

/* ---- Fences. The upper one may straddle 64 KiB, so it is reached a byte at a time. ---- */

static const uint32_t __near upper_fence = DBG_FENCE_ABOVE;
#define UPPER_FENCE_BYTE(index) (((const uint8_t __near *)&upper_fence)[index])

/* Data at offset 0 has its lower fence in the paragraph before. */
static uint32_t __far *lower_fence(const void __far *data)
{
    uint16_t offset = far_offset(data);

    return offset != 0 ? far_make(far_segment(data), offset - DBG_FENCE_BELOW_BYTES)
                       : far_make(far_segment(data) - 1, 16 - DBG_FENCE_BELOW_BYTES);
}

void heap16_dbg_set_fences(const dbg_label __far *block, int has_lower)
{
    if (has_lower)
        lower_fence(block->data)[0] = lower_fence(block->data)[1] = DBG_FENCE_BELOW;
    for (unsigned i = 0; i < sizeof upper_fence; i++)
        *heap16_huge_add(block->data, block->size + i) = UPPER_FENCE_BYTE(i);
}

int heap16_dbg_fences_hold(const dbg_label __far *block, int has_lower)
{
    if (has_lower && (lower_fence(block->data)[0] != DBG_FENCE_BELOW ||
                      lower_fence(block->data)[1] != DBG_FENCE_BELOW))
        return heap16_dbg_fail_block(HEAP16_DEBUG_UNDER_FENCE, block);
    for (unsigned i = 0; i < sizeof upper_fence; i++) {
        if (*heap16_huge_add(block->data, block->size + i) != UPPER_FENCE_BYTE(i))
            return heap16_dbg_fail_block(HEAP16_DEBUG_OVER_FENCE, block);
    }
    return 1;
}
