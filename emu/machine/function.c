/* Working out how to call a function, from its symbol, its module and its code. */
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"
#include "decode/opcodes.h"
#include "machine/internal.h"
#include "symbols/names.h"

#define MAX_EXAMINED 4000
#define MAX_BRANCHES 64

#define MODRM_FSTP_DIRECT 0x1E

/* Floating-point emulation has an INT for each of the x87's opcodes, and then three more. */
#define INT_X87 0x34
#define INT_X87_DOUBLE 0x39
#define INT_X87_OVERRIDE 0x3C /* a byte for the segment and the opcode follows */
#define INT_X87_SHORTCUT 0x3E /* Borland's: two bytes follow */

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

/* The bytes that follow an x87 instruction's opcode, by the first of them. */
static uint8_t operand_size(uint8_t modrm)
{
    const unsigned mode = modrm >> 6;
    return mode == 1 ? 2 : mode == 2 || (mode == 0 && (modrm & 7) == 6) ? 3 : 1;
}

instruction machine_decode(emu16 *m, emu16_far code)
{
    instruction found = cpu_decode(m->cpu, code);
    const uint8_t *bytes = found.timing.opcode == OPCODE_INT ? machine_view(m, code, 4) : NULL;
    if (bytes == NULL || found.size != 2 || bytes[1] < INT_X87 || bytes[1] > INT_X87_SHORTCUT)
        return found;
    if (bytes[1] < INT_X87_OVERRIDE)
        found.size += operand_size(bytes[2]);
    else if (bytes[1] == INT_X87_OVERRIDE)
        found.size += (uint8_t)(1 + operand_size(bytes[3]));
    else if (bytes[1] == INT_X87_SHORTCUT)
        found.size += 2;
    return found;
}

void function_walk(emu16 *m, emu16_far entry,
                   bool (*visit)(void *context, const instruction *found), void *context)
{
    emu16_far branches[MAX_BRANCHES] = {entry};
    size_t branch_count = 1;
    size_t next_branch = 1;
    emu16_far at = entry;
    for (unsigned i = 0; i < MAX_EXAMINED; i++) {
        const instruction found = machine_decode(m, at);
        const control_flow flow = found.timing.flow;
        if (!visit(context, &found))
            return;

        bool is_new = found.target != 0 && !flow_is_call(flow) && branch_count < MAX_BRANCHES;
        for (size_t j = 0; is_new && j < branch_count; j++)
            is_new = branches[j] != found.target;
        if (is_new)
            branches[branch_count++] = found.target;

        at = instruction_end(&found);
        if (!flow_goes_on(flow)) {
            if (next_branch == branch_count)
                return;
            at = branches[next_branch++];
        }
    }
}

static bool seek_return(void *context, const instruction *found)
{
    *(instruction *)context = *found;
    return !flow_is_return(found->timing.flow);
}

int32_t function_pops(emu16 *m, emu16_far entry)
{
    instruction last;
    function_walk(m, entry, seek_return, &last);
    if (!flow_is_return(last.timing.flow))
        return -1;
    return last.operands[0].kind == OPERAND_CONSTANT ? (uint16_t)last.operands[0].value : 0;
}

bool function_returns_far(emu16 *m, emu16_far entry, char model)
{
    instruction last;
    function_walk(m, entry, seek_return, &last);
    return flow_is_return(last.timing.flow) ? last.timing.flow == FLOW_FAR_RETURN
                                            : strchr("sc", model) == NULL;
}

typedef struct frame_search {
    int32_t depth; /* from SP, and then from BP, to the first argument on the stack */
    bool has_frame, reads_arguments;
} frame_search;

/* Looks at the straight code that opens a function, where va_start nearly always is. */
static bool seek_stack_argument(void *context, const instruction *found)
{
    frame_search *search = context;
    const operand *first = &found->operands[0];
    const control_flow flow = found->timing.flow;
    if (search->has_frame) {
        const operand *memory = instruction_memory(found);
        search->reads_arguments = operand_is_in_frame(memory) && memory->value >= search->depth;
        return !search->reads_arguments && !operand_is_register(first, REGISTER_BP) &&
               (flow == FLOW_NEXT || flow == FLOW_INTERRUPT);
    }
    const bool is_enter = found->timing.opcode == OPCODE_ENTER;
    search->has_frame =
        is_enter || (found->operation == OPERATION_MOV && operand_is_register(first, REGISTER_BP) &&
                     operand_is_register(&found->operands[1], REGISTER_SP));
    if (is_enter || found->operation == OPERATION_PUSH)
        search->depth += 2;
    else if (found->operation == OPERATION_POP)
        search->depth -= 2;
    /* A call this early is the stack check. */
    return (flow == FLOW_NEXT || flow_is_call(flow)) && !operand_is_register(first, REGISTER_SP);
}

/* Watcom's functions pop the arguments that they have on the stack, unless they have `...`. */
static emu16_function describe(emu16 *m, emu16_far address, emu16_convention convention, char model,
                               uint16_t data_segment)
{
    emu16_function function = {.address = address,
                               .convention = convention,
                               .is_far = function_returns_far(m, address, model),
                               .data_segment = data_segment};
    frame_search search = {.depth = function.is_far ? 4 : 2};
    if (convention == EMU16_WATCOM)
        function_walk(m, address, seek_stack_argument, &search);
    if (search.reads_arguments && function_pops(m, address) == 0)
        function.convention = EMU16_WATCOM_VARIADIC;
    return function;
}

typedef struct store_search {
    const emu16 *m;
    uint16_t offset;
    bool is_found;
} store_search;

static bool seek_store(void *context, const instruction *found)
{
    store_search *search = context;
    const uint8_t *bytes =
        found->size >= 4 ? machine_view(search->m, found->address, found->size) : NULL;
    const uint8_t *tail = bytes != NULL ? bytes + found->size - 4 : NULL;
    search->is_found = tail != NULL &&
                       (tail[0] == OPCODE_X87_DOUBLE || tail[0] == INT_X87_DOUBLE) &&
                       tail[1] == MODRM_FSTP_DIRECT && load16(tail + 2) == search->offset;
    return !search->is_found;
}

bool function_stores_double(emu16 *m, emu16_far entry, const char *variable)
{
    emu16_symbol symbol;
    if (!machine_has_symbol(m, variable, &symbol))
        return false;
    store_search search = {m, emu16_offset_of(symbol.address), false};
    function_walk(m, entry, seek_store, &search);
    return search.is_found;
}

emu16_compiler function_compiler_at(const emu16 *m, emu16_far address)
{
    /* Names from the run-time libraries. The first that the module has decides. */
    static const struct {
        const char *name;
        emu16_compiler compiler;
    } signs[] = {{"N_SCOPY@", EMU16_BORLAND},
                 {"F_SCOPY@", EMU16_BORLAND},
                 {"SCOPY@", EMU16_TURBO_C},
                 {"DGROUP@", EMU16_BORLAND},
                 {"__abrktb", EMU16_MICROSOFT_5},
                 {"STKHQQ", EMU16_MICROSOFT},
                 {"__fac", EMU16_MICROSOFT},
                 {"__acrtmsg", EMU16_MICROSOFT},
                 {"__init_87_emulator", EMU16_WATCOM_X87},
                 {"_cstart_", EMU16_WATCOM_FPC},
                 {"_small_code_", EMU16_WATCOM_FPC},
                 {"_big_code_", EMU16_WATCOM_FPC}};
    uint32_t position;
    const loaded_module *loaded = module_holding(m, address, &position);
    for (size_t i = 0; loaded != NULL && loaded->symbols != NULL && i < COUNT_OF(signs); i++) {
        if (symbols_find(loaded->symbols, signs[i].name) != NULL)
            return signs[i].compiler;
    }
    return EMU16_ANY_COMPILER;
}

bool function_is_by_turbo_pascal(const emu16 *m, emu16_far address)
{
    uint32_t position;
    const loaded_module *loaded = module_holding(m, address, &position);
    /* The System unit has this variable in every version. */
    return loaded != NULL && loaded->symbols != NULL &&
           symbols_find(loaded->symbols, "PrefixSeg") != NULL;
}

bool module_function(emu16 *m, const loaded_module *loaded, const symbol_entry *symbol,
                     emu16_function *function)
{
    emu16_far address;
    if (!symbol->is_code || !module_relocate(loaded, symbol->address, &address))
        return false;
    *function = describe(m, address, symbol->convention, loaded->model, loaded->data_segment);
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
    *function = describe(m, symbol.address, convention_of(m, &symbol), model, symbol.data_segment);
    const size_t size = strlen(name) + 1;
    if (size <= sizeof cached->name) {
        memcpy(cached->name, name, size);
        cached->generation = generation;
        cached->function = *function;
    }
    return EMU16_OK;
}
