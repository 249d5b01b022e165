/*
 * The Turbo Pascal heaps. Used blocks have no header, so the bytes between two holes are reported
 * as one block.
 */
#include <stdlib.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/sorted.h"
#include "heaps/pascal/pascal.h"
#include "inspect/walker.h"
#include "replay/driver.h"

static bool is_place(tp_place place)
{
    return (place & ~TP_PLACE_MASK) == 0;
}

/* Each reader returns the address of the first invalid record, or 0 if there is none. */
static emu16_far read_holes_55(emu16 *m, const uint8_t *variables, tp_free_list *list)
{
    const emu16_far free_ptr = load32(variables + TP55_FREE_PTR);
    for (uint32_t i = 0; i < TP55_RECORDS(free_ptr); i++) {
        const emu16_far at = TP55_FRONT(free_ptr) + i * (uint32_t)sizeof(tp55_record);
        const uint8_t *record = machine_view(m, at, sizeof(tp55_record));
        if (record == NULL)
            return at;
        const tp_place start = load32(record + offsetof(tp55_record, start));
        const tp_place end = load32(record + offsetof(tp55_record, end));
        if (!is_place(start) || !is_place(end) || end <= start)
            return at;
        list->is_out_of_memory |=
            !ARRAY_PUSH(&list->holes, (tp_hole){start, TP_SUBTRACT(end, start)});
    }
    return 0;
}

static emu16_far read_holes_60(emu16 *m, const uint8_t *variables, tp_free_list *list)
{
    const tp_place top = load32(variables + TP_HEAP_PTR);
    for (tp_place hole = load32(variables + TP60_FREE_LIST); hole != top;) {
        const emu16_far invalid = hole != 0 ? hole : 1; /* a nil link must not pass for none */
        const uint8_t *record = machine_view(m, hole, sizeof(tp60_record));
        if (record == NULL || !is_place(hole) || hole % TP60_GRANULE != 0 || hole > top)
            return invalid;
        const tp_place next = load32(record + offsetof(tp60_record, next));
        const tp_place size = load32(record + offsetof(tp60_record, size));
        if (!is_place(size) || size == 0 || next <= hole)
            return invalid;
        list->is_out_of_memory |= !ARRAY_PUSH(&list->holes, (tp_hole){hole, size});
        hole = next;
    }
    return 0;
}

tp_free_list tp_read_free_list(emu16 *m, int version, emu16_far variables)
{
    tp_free_list list = {.damage = variables};
    const uint8_t *view = machine_view(m, variables, TP_VARIABLE_BYTES);
    if (view != NULL)
        list.damage = (version == 55 ? read_holes_55 : read_holes_60)(m, view, &list);
    return list;
}

static bool report(walk *w, tp_place start, tp_place end, uint32_t overhead, bool used)
{
    return (start == end && overhead == 0) ||
           walk_block(w, start, TP_BYTES(TP_SUBTRACT(end, start)), overhead, used);
}

static emu16_status report_blocks(walk *w, int version, const uint8_t *variables,
                                  const tp_free_list *list)
{
    const emu16_far free_ptr = load32(variables + TP55_FREE_PTR);
    const tp_place end = version == 55 ? TP55_FRONT(free_ptr) : load32(variables + TP60_HEAP_END);
    const tp_place top = load32(variables + TP_HEAP_PTR);
    tp_place next = load32(variables + TP_HEAP_ORG);
    if (!is_place(next) || !is_place(top) || !is_place(end) || next > top || top > end)
        return walk_damage(w, top, "HeapPtr lies outside the heap");

    for (size_t i = 0; i < list->holes.count; i++) {
        const tp_hole hole = list->holes.items[i];
        if (hole.start < next || hole.start > top || hole.size > TP_SUBTRACT(top, hole.start))
            return walk_damage(w, hole.start, "a hole overlaps another, or leaves the used part");
        const tp_place after = TP_ADD(hole.start, hole.size);
        const uint32_t record = version == 55 ? sizeof(tp55_record) : 0;
        if (!report(w, next, hole.start, 0, true) || !report(w, hole.start, after, record, false))
            return EMU16_STOPPED;
        next = after;
    }
    return report(w, next, top, 0, true) && report(w, top, end, 0, false) ? EMU16_OK
                                                                          : EMU16_STOPPED;
}

static emu16_status walk_version(emu16 *m, walk *w, int version, emu16_far root)
{
    const uint8_t *variables = machine_view(m, root, TP_VARIABLE_BYTES);
    if (variables == NULL || load32(variables + TP_HEAP_ORG) == 0)
        return EMU16_OK;

    const tp_free_list list = tp_read_free_list(m, version, root);
    emu16_status status;
    if (list.is_out_of_memory || !sorted_sort(SORTED(list.holes.items, list.holes.count, start)))
        status = error_no_memory(machine_error(m));
    else if (list.damage != 0)
        status = walk_damage(w, list.damage, "a free-list record is not valid");
    else
        status = report_blocks(w, version, variables, &list);
    free(list.holes.items);
    return status;
}

static emu16_status walk_tp55(emu16 *m, walk *w, const emu16_far *roots)
{
    return walk_version(m, w, 55, roots[0]);
}

static emu16_status walk_tp60(emu16 *m, walk *w, const emu16_far *roots)
{
    return walk_version(m, w, 60, roots[0]);
}

extern const heap_driver pascal_drivers[];

static const allocator_form functions[] = {
    {"heap16_tp_GetMem", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "s"},
    {"heap16_tp_FreeMem", ALLOCATOR_FREE, ALLOCATOR_FAR, "ps"},
    {"heap16_tp_Release", ALLOCATOR_RELEASE, ALLOCATOR_FAR, "p"},
    {"heap16_tp55_init heap16_tp60_init heap16_tp_done heap16_tp_Mark heap16_tp_MemAvail "
     "heap16_tp_MaxAvail",
     ALLOCATOR_UPKEEP, ALLOCATOR_FAR, ""},
    {0}};

const heap_kind pascal_heap_kind = {
    .functions = functions,
    .walkers = {{"tp55", walk_tp55, {"heap16_tp55"}}, {"tp60", walk_tp60, {"heap16_tp60"}}},
    .free_granule = TP60_GRANULE,
    .has_one_arena = true,
    .cannot_fail = true,
    .telltale = "HeapPtr",
    .telltale_origin = "HeapOrg",
    .drivers = pascal_drivers};
