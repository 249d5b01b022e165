/* The heaps' blocks, one at a time. */
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "inspect/walker.h"

/* Far more than a healthy heap can hold in all of the guest's memory. */
#define MAX_BLOCKS (1U << 24)

#define WALKERS_OF_A_HEAP COUNT_OF(((heap_kind *)NULL)->walkers)

struct walk {
    emu16 *machine;
    const char *heap;
    const emu16_segment *within;
    emu16_block_visitor *visit;
    void *context;
    uint32_t blocks;
    uint32_t swapped_bytes;
    bool is_over;
    emu16_error damage; /* the first that any walker finds */
};

emu16_status walk_damage(walk *w, emu16_far where, const char *format, ...)
{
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
    if (error->code != EMU16_OK)
        return EMU16_DAMAGED;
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

bool walk_swapped_block(walk *w, uint16_t handle, uint32_t size)
{
    const emu16_block block = {.heap = w->heap,
                               .pointer = emu16_make_far(EMU16_SWAPPED_SEGMENT, handle),
                               .address = CPU_GUEST_MEMORY_SIZE + w->swapped_bytes,
                               .size = size,
                               .used = true};
    w->swapped_bytes += size;
    if (!w->is_over && w->within == NULL)
        w->is_over = !w->visit(w->context, &block);
    return !w->is_over;
}

bool walk_segment_holds(const emu16_segment *segment, const emu16_block *block)
{
    return block->address - segment->address < segment->size + (block->size == 0);
}

/* NULL past the last. Its members are NULL where a heap has no such walker. */
static const struct heap_walker *walker_at(const emu16 *m, size_t index)
{
    const heap_kind *heap = machine_heaps(m)[index / WALKERS_OF_A_HEAP];
    return heap != NULL ? &heap->walkers[index % WALKERS_OF_A_HEAP] : NULL;
}

size_t walk_depth_of(const emu16 *m, const char *heap)
{
    size_t depth = 0;
    while (walker_at(m, depth) != NULL && walker_at(m, depth)->name != heap)
        depth++;
    return depth;
}

bool walk_read(emu16 *m, emu16_far from, void *to, uint32_t size)
{
    const uint8_t *bytes = machine_view(m, from, size);
    if (bytes != NULL)
        memcpy(to, bytes, size);
    return bytes != NULL;
}

static emu16_status run_walker(emu16 *m, walk *w, const struct heap_walker *walker)
{
    const char *const *names = walker->roots;
    if (names[0] == NULL)
        return walker->run(m, w, NULL);
    emu16_status status = EMU16_OK;
    const loaded_module *loaded;
    for (size_t i = 0; status == EMU16_OK && (loaded = module_at(m, i)) != NULL; i++) {
        emu16_far roots[COUNT_OF(walker->roots)] = {0};
        size_t count = 0;
        while (names[count] != NULL && (roots[count] = module_find(loaded, names[count])) != 0)
            count++;
        status = names[count] == NULL ? walker->run(m, w, roots) : EMU16_OK;
    }
    return status;
}

emu16_status emu16_each_block(emu16 *m, const emu16_segment *segment, emu16_block_visitor *visit,
                              void *context)
{
    walk w = {.machine = m, .within = segment, .visit = visit, .context = context};
    emu16_status status = EMU16_OK;
    const struct heap_walker *walker;
    for (size_t i = 0; (walker = walker_at(m, i)) != NULL && !w.is_over; i++) {
        /* Damage ends the walk of its own heap, but does not hide the others. */
        if (walker->run == NULL || (status != EMU16_OK && walker->name == w.heap))
            continue;
        w.heap = walker->name;
        status = run_walker(m, &w, walker);
        if (status != EMU16_OK && status != EMU16_STOPPED && w.damage.code == EMU16_OK)
            w.damage = *emu16_last_error(m);
    }
    if (w.damage.code != EMU16_OK)
        *machine_error(m) = w.damage;
    return w.damage.code;
}

unsigned emu16_selector_count(emu16 *m)
{
    return emu16_get_holdings(m).selectors;
}

static bool count_block(void *context, const emu16_segment *segment)
{
    *(unsigned *)context +=
        segment->kind == EMU16_SEGMENT_BLOCK || emu16_is_ems_or_xms(segment->kind);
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
        [EMU16_SEGMENT_EMS] = "ems",         [EMU16_SEGMENT_XMS] = "xms",
    };
    return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}
