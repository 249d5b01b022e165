/* Working out how to call a function, from its symbol, its module and its code. */
#include <string.h>

#include "base/text.h"
#include "machine/internal.h"
#include "symbols/names.h"

#define MAX_EXAMINED 4000
#define MAX_BRANCHES 64

/* KERNEL's functions, which are in no module, take far pointers. */
char function_model_at(emu16 *m, emu16_far address)
{
    if (m->latest_model.address == address && m->latest_model.generation == modules_generation(m) &&
        m->latest_model.letter != 0)
        return m->latest_model.letter;
    uint32_t position;
    const loaded_module *loaded = module_holding(m, address, &position);
    const int otherwise = m->target == EMU16_TARGET_WIN16 ? 'l' : emu16_model_of(m);
    m->latest_model.address = address;
    m->latest_model.generation = modules_generation(m);
    return m->latest_model.letter = (char)(loaded != NULL ? loaded->model : otherwise);
}

bool function_returns_far(emu16 *m, emu16_far entry, char model)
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
    return strchr("sc", model) == NULL;
}

bool module_function(emu16 *m, const loaded_module *loaded, const symbol_entry *symbol,
                     emu16_function *function)
{
    emu16_far address;
    if (!symbol->is_code || !module_relocate(loaded, symbol->address, &address))
        return false;
    *function =
        (emu16_function){address, symbol->convention,
                         function_returns_far(m, address, loaded->model), loaded->data_segment};
    return true;
}

/* An export may be in no symbol table. */
static emu16_convention convention_of(const emu16 *m, const emu16_symbol *symbol)
{
    uint32_t position;
    const loaded_module *loaded = module_holding(m, symbol->address, &position);
    const symbol_entry *entry = loaded != NULL && loaded->symbols != NULL
                                    ? symbols_find(loaded->symbols, symbol->link_name)
                                    : NULL;
    return entry != NULL ? entry->convention : names_convention_of(symbol->link_name);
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
    const char model = function_model_at(m, symbol.address);
    *function =
        (emu16_function){symbol.address, convention_of(m, &symbol),
                         function_returns_far(m, symbol.address, model), symbol.data_segment};
    const size_t size = strlen(name) + 1;
    if (size <= sizeof cached->name) {
        memcpy(cached->name, name, size);
        cached->generation = generation;
        cached->function = *function;
    }
    return EMU16_OK;
}
