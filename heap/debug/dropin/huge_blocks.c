/* halloc. Each block is an annex, and starts at offset 0 so that no element straddles 64 KiB. */
#include "debug/dropin/annexes.h"
#include "os/huge.h"

#include <malloc.h>

/* Nothing lies below offset 0 of a selector, so on Win16 the CPU is the lower fence. */
#ifdef __WINDOWS__
#define PARAGRAPHS_BELOW 0U
#else
#define PARAGRAPHS_BELOW 1U
#endif
#define PADDING (PARAGRAPHS_BELOW * 16 + DBG_FENCE_BYTES - DBG_FENCE_BELOW_BYTES)

static int check_or_visit(const dbg_annex __far *annex, dbg_visitor *visit)
{
    dbg_label block;

    block.data = far_make(annex->segment, 0);
    block.size = annex->size;
    block.file = (const char __far *)annex->file;
    block.line = annex->line;
    if (!visit)
        return heap16_dbg_fences_hold(&block, PARAGRAPHS_BELOW);
    visit(&block);
    return 1;
}

static void survey(const dbg_annex __far *annex, dbg_visitor *visit)
{
    (void)check_or_visit(annex, visit);
}

static uint16_t take_segment(uint32_t bytes)
{
    return heap16_dbg_prepare_annex() ? heap16_os_get(bytes, heap16_os_module_flags()) : 0;
}

static void __far *allocate(uint32_t bytes)
{
    uint16_t segment = take_segment(bytes + PADDING);
    dbg_label block;

    if (segment == 0) {
        heap16_dbg_tidy();
        heap16_dbg_trim();
        segment = take_segment(bytes + PADDING);
    }
    if (segment == 0) {
        (void)heap16_dbg_fail(HEAP16_DEBUG_NO_MEMORY, NULL);
        return NULL;
    }
    segment += PARAGRAPHS_BELOW;
    block.data = far_make(segment, 0);
    block.size = bytes;
    heap16_huge_clear(far_make(segment, 0), bytes);
    heap16_dbg_set_fences(&block, PARAGRAPHS_BELOW);
    heap16_dbg_surveyors[ANNEX_HUGE] = survey;
    heap16_dbg_add_annex(segment, ANNEX_HUGE, bytes);
    heap16_dbg_count_in(block.data, bytes, PADDING);
    return far_make(segment, 0);
}

void __huge *HEAP16_API heap16_debug_halloc_at(long count, size_t size, const char __far *file,
                                               unsigned line)
{
    uint32_t bytes = heap16_huge_product((uint32_t)count, size);
    void __far *block = NULL;

    heap16_dbg_c_start();
    if (count == 0 || size == 0 || !heap16_dbg_enter_counted("halloc", &TOTALS.callocs, file, line))
        return NULL;
    /* An overflow gives 0. Only with a size that is a power of two does no element cross 64 KiB. */
    if (bytes == 0 || bytes > INT32_MAX || (bytes > 0x10000UL && (size & (size - 1)) != 0))
        (void)heap16_dbg_fail(HEAP16_DEBUG_TOO_LARGE, NULL);
    else
        block = allocate(bytes);
    heap16_dbg_leave();
    return block;
}

void HEAP16_API heap16_debug_hfree_at(void __huge *block, const char __far *file, unsigned line)
{
    dbg_annex __far *annex;

    if (!block || !heap16_dbg_enter_counted("hfree", &TOTALS.frees, file, line))
        return;
    annex = heap16_dbg_find_annex(far_segment(block), ANNEX_HUGE);
    if (!annex || far_offset(block) != 0) {
        (void)heap16_dbg_fail(annex ? HEAP16_DEBUG_NOT_ON_BOUNDARY : HEAP16_DEBUG_NOT_START,
                              (void __far *)block);
    } else if (check_or_visit(annex, NULL)) {
        heap16_dbg_log_transaction("freed", (void __far *)block, annex->size);
        heap16_dbg_count_out(annex->size, PADDING);
        heap16_dbg_remove_annex(annex);
        heap16_os_return(far_segment(block) - PARAGRAPHS_BELOW);
    }
    heap16_dbg_leave();
}

void __huge *halloc(long count, size_t size)
{
    return heap16_debug_halloc_at(count, size, NULL, 0);
}

void hfree(void __huge *block)
{
    heap16_debug_hfree_at(block, NULL, 0);
}
