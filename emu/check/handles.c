/* Following the blocks of heap16's handle heap as they slide. */
#include <stdio.h>

#include "check/checker.h"
#include "inspect/handles.h"

static emu16_far state_of(checker *c, const allocator *function)
{
    const char *module = emu16_locate(c->m, function->interceptor.function.address).symbol.module;
    char name[128];
    snprintf(name, sizeof name, "%s!heap16_hh_state", module != NULL ? module : "");
    emu16_symbol symbol;
    return emu16_has_symbol(c->m, name, &symbol) ? symbol.address : 0;
}

emu16_far handles_locate(checker *c, const allocator *function, uint16_t handle)
{
    return handle != 0 ? hh_locate(c->m, state_of(c, function), handle) : 0;
}

/* Blocks move down and keep their order, so each one lands below all that are yet to be seen. */
void handles_follow(checker *c, const allocator *function, location from, bool all, uint32_t stack)
{
    const emu16_far state = state_of(c, function);
    for (const region *r; (r = catalog_after(&c->catalog, LEVEL_HEAP, from)) != NULL;) {
        from = r->start + 1;
        const allocator *maker = &c->functions.items[r->function].is;
        if (r->state != REGION_LIVE || r->handle == 0 ||
            maker->data_segment != function->data_segment)
            continue;
        const emu16_far pointer = hh_locate(c->m, state, r->handle);
        if (pointer != 0 && location_of(c, pointer) < r->start)
            regions_move(c, r, pointer, r->room, stack);
        else if (!all)
            return;
    }
}
