/* The system's segments and the heaps' blocks, one at a time. */
#include <stdarg.h>

#include "base/array.h"
#include "base/error.h"
#include "inspect/walk.h"
#include "inspect/walker.h"

/* Far more than a healthy heap can hold in all of the guest's memory. */
#define MAX_BLOCKS (1U << 24)

static const struct {
    const char *name;
    walker *run;
} walkers[] = {
#define WALKER(name, function) {name, function},
#include "inspect/walker_list.h"
#undef WALKER
    {NULL, NULL}};

struct walk {
    emu16 *machine;
    const char *heap;
    const emu16_segment *within;
    emu16_block_visitor *visit;
    void *context;
    uint32_t blocks;
    bool is_over;
    emu16_error damage; /* the first that any walker finds */
};

emu16_status walk_damage(walk *w, emu16_far where, const char *format, ...)
{
    if (w->damage.code != EMU16_OK)
        return EMU16_DAMAGED;
    emu16_error cause;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&cause, EMU16_DAMAGED, format, arguments);
    va_end(arguments);
    return walk_report_damage(&w->damage, w->heap, where, cause.message);
}

emu16_status walk_report_damage(emu16_error *error, const char *heap, emu16_far where,
                                const char *cause)
{
    error_set(error, EMU16_DAMAGED, "the %s heap is damaged at %04X:%04X: %s", heap,
              emu16_segment_of(where), emu16_offset_of(where), cause);
    error->fault.access = where;
    return EMU16_DAMAGED;
}

/* An empty block may start just past its segment's end. */
static bool find_address(emu16 *m, emu16_block *block)
{
    if (emu16_resolve(m, block->pointer, &block->address))
        return true;
    if (block->size != 0 || !emu16_resolve(m, emu16_far_add(block->pointer, -1), &block->address))
        return false;
    block->address++;
    return true;
}

bool walk_block(walk *w, emu16_far pointer, uint32_t size, uint32_t overhead, bool used)
{
    emu16_block block = {w->heap, pointer, 0, size, overhead, used};
    if (w->is_over)
        return false;
    if (++w->blocks > MAX_BLOCKS) {
        walk_damage(w, pointer, "its blocks never end");
        return false;
    }
    if (!find_address(w->machine, &block)) {
        walk_damage(w, pointer, "a block lies outside its segment");
        return false;
    }
    if (w->within == NULL || walk_segment_holds(w->within, &block))
        w->is_over = !w->visit(w->context, &block);
    return !w->is_over;
}

bool walk_segment_holds(const emu16_segment *segment, const emu16_block *block)
{
    return block->address - segment->address < segment->size + (block->size == 0);
}

size_t walk_depth_of(const char *heap)
{
    size_t depth = 0;
    while (walkers[depth].name != NULL && walkers[depth].name != heap)
        depth++;
    return depth;
}

emu16_status emu16_each_block(emu16 *m, const emu16_segment *segment, emu16_block_visitor *visit,
                              void *context)
{
    walk w = {.machine = m, .within = segment, .visit = visit, .context = context};
    /* Damage to one heap does not hide the others. */
    for (size_t i = 0; walkers[i].run != NULL && !w.is_over; i++) {
        w.heap = walkers[i].name;
        if (walkers[i].run(m, &w) != EMU16_OK && w.damage.code == EMU16_OK)
            w.damage = *emu16_last_error(m);
    }
    if (w.damage.code != EMU16_OK)
        *machine_error(m) = w.damage;
    return w.damage.code;
}

emu16_status emu16_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context)
{
    return machine_system_of(m)->each_segment(m, visit, context);
}

emu16_holdings emu16_get_holdings(emu16 *m)
{
    return machine_system_of(m)->holdings(m);
}

void emu16_reset_peaks(emu16 *m)
{
    machine_system_of(m)->reset_peaks(m);
}

unsigned emu16_selector_count(emu16 *m)
{
    return emu16_get_holdings(m).selectors;
}

static bool count_block(void *context, const emu16_segment *segment)
{
    *(unsigned *)context += segment->kind == EMU16_SEGMENT_BLOCK;
    return true;
}

unsigned emu16_segment_count(emu16 *m)
{
    unsigned count = 0;
    emu16_each_segment(m, count_block, &count);
    return count;
}

const char *emu16_segment_kind_name(emu16_segment_kind kind)
{
    static const char *const names[] = {
        [EMU16_SEGMENT_FREE] = "free",       [EMU16_SEGMENT_SYSTEM] = "system",
        [EMU16_SEGMENT_PROGRAM] = "program", [EMU16_SEGMENT_CODE] = "code",
        [EMU16_SEGMENT_BLOCK] = "block",     [EMU16_SEGMENT_ALIAS] = "alias",
    };
    return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}
