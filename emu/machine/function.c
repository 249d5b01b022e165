/* Working out how to call a function from its name and its code. */
#include <string.h>

#include "base/text.h"
#include "machine/internal.h"
#include "machine/modules.h"

#define MAX_EXAMINED 4000
#define MAX_BRANCHES 64

static emu16_convention convention_of(const char *link_name)
{
    const size_t length = strlen(link_name);
    const bool is_watcom_cxx = strncmp(link_name, "W?", 2) == 0 || strchr(link_name, '(') != NULL;
    if (is_watcom_cxx || (length > 0 && link_name[length - 1] == '_'))
        return EMU16_WATCOM;
    return link_name[0] == '_' ? EMU16_CDECL : EMU16_PASCAL;
}

/* Follows the code to a return instruction. A function that has none gets its model's default. */
static bool returns_far(emu16 *m, emu16_far entry)
{
    emu16_far branches[MAX_BRANCHES] = {entry};
    size_t branch_count = 1;
    size_t next_branch = 1;
    emu16_far at = entry;
    for (unsigned i = 0; i < MAX_EXAMINED; i++) {
        const instruction found = cpu_decode(m->cpu, at);
        const control_flow flow = found.timing.flow;
        if (flow_is_return(flow))
            return flow == FLOW_FAR_RETURN;

        bool is_new = found.target != 0 && !flow_is_call(flow) && branch_count < MAX_BRANCHES;
        for (size_t j = 0; is_new && j < branch_count; j++)
            is_new = branches[j] != found.target;
        if (is_new)
            branches[branch_count++] = found.target;

        at = instruction_end(&found);
        if (flow == FLOW_JUMP || flow == FLOW_INDIRECT_JUMP || flow == FLOW_INVALID) {
            if (next_branch == branch_count)
                break;
            at = branches[next_branch++];
        }
    }
    return strchr("sc", emu16_model_of(m)) == NULL;
}

emu16_status emu16_find_function(emu16 *m, const char *name, emu16_function *function)
{
    cached_function *cached = &m->functions[text_hash(name, SIZE_MAX) % FUNCTION_CACHE_SIZE];
    const uint64_t generation = modules_generation(m);
    if (name[0] != '\0' && cached->generation == generation && strcmp(cached->name, name) == 0) {
        *function = cached->function;
        return EMU16_OK;
    }
    emu16_symbol symbol;
    const emu16_status status = emu16_find_symbol(m, name, &symbol);
    if (status != EMU16_OK)
        return status;
    if (!symbol.is_code)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "%s is a variable, not a function", name);
    *function = (emu16_function){.address = symbol.address,
                                 .convention = convention_of(symbol.link_name),
                                 .is_far = returns_far(m, symbol.address),
                                 .data_segment = symbol.data_segment};
    const size_t size = strlen(name) + 1;
    if (size <= sizeof cached->name) {
        memcpy(cached->name, name, size);
        cached->generation = generation;
        cached->function = *function;
    }
    return EMU16_OK;
}
