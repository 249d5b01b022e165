/* Finding branches that may never run. Following the code keeps clear of a switch's table. */
#include "report/branches.h"

#include <stdlib.h>

#include "base/number_map.h"
#include "machine/machine.h"

typedef struct branch_search {
    ARRAY(emu16_far) starts;
    number_map seen;
    bool has_failed;
} branch_search;

static bool add_start(void *context, const machine_line *line)
{
    branch_search *search = context;
    search->has_failed |= !ARRAY_PUSH(&search->starts, line->address);
    return !search->has_failed;
}

static bool is_in_source(emu16 *m, emu16_far address)
{
    const emu16_location place = emu16_locate(m, address);
    return place.file != NULL && (place.symbol.name == NULL || place.symbol.is_code);
}

bool branches_find(emu16 *m, bool (*visit)(void *context, emu16_far branch), void *context)
{
    branch_search search = {0};
    machine_each_line(m, add_start, &search);
    while (search.starts.count > 0 && !search.has_failed) {
        const emu16_far at = search.starts.items[--search.starts.count];
        if (number_map_get(&search.seen, at) != 0 || !is_in_source(m, at))
            continue;
        const instruction found = machine_decode(m, at);
        const control_flow flow = found.timing.flow;
        const bool jumps = found.target != 0 && !flow_is_call(flow);
        search.has_failed =
            !number_map_put(&search.seen, at, 1) || (flow == FLOW_BRANCH && !visit(context, at)) ||
            (jumps && !ARRAY_PUSH(&search.starts, found.target)) ||
            (flow_goes_on(flow) && !ARRAY_PUSH(&search.starts, instruction_end(&found)));
    }
    free(search.starts.items);
    free(search.seen.entries);
    return !search.has_failed;
}
