#include "machine/variables.h"

#include <stdio.h>
#include <string.h>

#include "emu16/symbols.h"

/* Of one function's variables, how many can be listed. */
#define MAX_VISIBLE 256U

typedef struct scope {
    const loaded_module *module;
    const symbol_entry *function;
    const symbol_local *visible[MAX_VISIBLE]; /* the innermost first */
    size_t count;
    bool has_frame;
} scope;

static const symbol_entry *symbol_holding(emu16 *m, emu16_far address, const loaded_module **module,
                                          uint32_t *position)
{
    *module = module_holding(m, address, position);
    return *module != NULL && (*module)->symbols != NULL ? symbols_at((*module)->symbols, *position)
                                                         : NULL;
}

static size_t index_of(const scope *s, const char *name)
{
    size_t i = 0;
    while (i < s->count && strcmp(s->visible[i]->name, name) != 0)
        i++;
    return i;
}

/* Of two with one name, that of the smaller block hides the other, or else the later does. */
static void add_visible(scope *s, const symbol_local *local)
{
    const uint32_t size = local->end - local->start;
    size_t at = index_of(s, local->name);
    if (at == MAX_VISIBLE || (at < s->count && s->visible[at]->end - s->visible[at]->start < size))
        return;
    s->count += at == s->count;
    for (; at > 0 && s->visible[at - 1]->end - s->visible[at - 1]->start > size; at--)
        s->visible[at] = s->visible[at - 1];
    s->visible[at] = local;
}

static void find_scope(emu16 *m, emu16_far code, scope *s)
{
    uint32_t position;
    s->count = 0;
    s->function = symbol_holding(m, code, &s->module, &position);
    if (s->function == NULL)
        return;
    s->has_frame = position - s->function->position >= larger(1, s->function->body_offset);
    size_t count;
    const symbol_local *locals =
        symbols_locals_of(s->module->symbols, s->function->position, &count);
    for (size_t i = 0; i < count; i++) {
        if (position >= locals[i].start && position < locals[i].end)
            add_visible(s, &locals[i]);
    }
}

static variable describe(const scope *s, variable_frame frame, const symbol_local *local)
{
    variable made = {local->name, local->type,      local->place,
                     0,           local->registers, local->is_argument};
    if (local->place == PLACE_STATIC ? !module_relocate(s->module, local->address, &made.address)
                                     : !s->has_frame)
        made.place = PLACE_UNKNOWN;
    else if (local->place == PLACE_FRAME)
        made.address = emu16_far_add(frame.base, local->offset);
    return made;
}

size_t variables_in_scope(emu16 *m, variable_frame frame, variable *found, size_t capacity)
{
    scope s;
    find_scope(m, frame.code, &s);
    bool is_listed[MAX_VISIBLE] = {0};
    size_t count = 0;
    const uint32_t parameters = s.count > 0 ? s.function->type->member_count : 0;
    for (size_t i = 0; i < parameters + s.count; i++) {
        const char *name = i < parameters ? s.function->type->members[i].name : NULL;
        const size_t at = i >= parameters ? i - parameters
                          : name != NULL  ? index_of(&s, name)
                                          : s.count;
        if (at == s.count || is_listed[at] || (i < parameters && !s.visible[at]->is_argument))
            continue;
        is_listed[at] = true;
        if (count++ < capacity)
            found[count - 1] = describe(&s, frame, s.visible[at]);
    }
    return count;
}

static bool describe_static(const loaded_module *module, const symbol_entry *symbol,
                            variable *found)
{
    *found = (variable){.place = PLACE_STATIC};
    if (symbol == NULL || symbol->is_code || symbol->is_absolute)
        return false;
    found->name = symbol->name;
    found->type = symbol->type;
    return module_relocate(module, symbol->address, &found->address);
}

bool variables_find(emu16 *m, const variable_frame *frame, const char *name, variable *found)
{
    scope s;
    find_scope(m, frame != NULL ? frame->code : 0, &s);
    size_t at = index_of(&s, name);
    /* Pascal ignores case. */
    const bool is_pascal = s.function != NULL && s.function->convention == EMU16_PASCAL;
    for (size_t i = 0; at == s.count && i < s.count && is_pascal; i++)
        at = strcasecmp(s.visible[i]->name, name) == 0 ? i : at;
    if (frame != NULL && at < s.count) {
        *found = describe(&s, *frame, s.visible[at]);
        return true;
    }
    emu16_symbol symbol;
    if (!machine_has_symbol(m, name, &symbol) || symbol.is_code)
        return false;
    const loaded_module *module;
    uint32_t position;
    const symbol_entry *entry = symbol_holding(m, symbol.address, &module, &position);
    *found = (variable){symbol.name,
                        entry != NULL && entry->position == position ? entry->type : &type_unknown,
                        PLACE_STATIC, .address = symbol.address};
    return true;
}

const symbol_type *variables_signature(emu16 *m, emu16_far code)
{
    const loaded_module *module;
    uint32_t position;
    const symbol_entry *function = symbol_holding(m, code, &module, &position);
    if (function == NULL)
        return NULL;
    const symbol_type *type = type_resolve(function->type);
    return type->kind == TYPE_FUNCTION && (function->size != 0 || function->position == position)
               ? type
               : NULL;
}

static bool find_part(variable_part *found, uint32_t offset)
{
    if (offset >= found->whole.type->size)
        return false;
    found->offset = offset;
    (void)snprintf(found->path.text, sizeof found->path.text, "%s", found->whole.name);
    found->type = type_part_at(found->whole.type, &found->offset, &found->path);
    return true;
}

bool variables_at(emu16 *m, const variable_frame *frame, emu16_far address, variable_part *found)
{
    if (frame != NULL && emu16_segment_of(address) == emu16_segment_of(frame->base)) {
        scope s;
        find_scope(m, frame->code, &s);
        for (size_t i = 0; i < s.count; i++) {
            found->whole = describe(&s, *frame, s.visible[i]);
            if (found->whole.place == PLACE_FRAME &&
                find_part(found, (uint16_t)(address - found->whole.address)))
                return true;
        }
    }
    const loaded_module *module;
    uint32_t position;
    const symbol_entry *symbol = symbol_holding(m, address, &module, &position);
    return describe_static(module, symbol, &found->whole) &&
           find_part(found, position - symbol->position);
}
