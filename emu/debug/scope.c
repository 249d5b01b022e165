/* What a name means in the chosen frame. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "debug/value.h"

static const symbol_table *table_of(request *r)
{
    uint32_t position;
    const loaded_module *module = module_holding(r->machine, scope_frame(r)->code, &position);
    module = module != NULL ? module : module_at(r->machine, 0);
    return module != NULL ? module->symbols : NULL;
}

static bool has_pascal_source(const symbol_table *table)
{
    for (size_t i = 0; table != NULL && i < table->files.count; i++) {
        const char *dot = strrchr(table->files.items[i], '.');
        if (dot != NULL && strcasecmp(dot, ".pas") == 0)
            return true;
    }
    return false;
}

const call_frame *scope_frame(request *r)
{
    if (r->has_frame)
        return &r->frame;
    const size_t wanted = r->debugger->frame_number + 1;
    call_frame *frames = malloc(wanted * sizeof *frames);
    r->frame =
        frames != NULL ? frames[frames_unwind(r->machine, frames, wanted) - 1] : (call_frame){0};
    r->has_frame = true;
    free(frames);
    return &r->frame;
}

static value lost(const variable *v, const char *loss)
{
    return (value){v->type, HOME_LOST, .loss = loss};
}

static value in_registers(const call_frame *frame, const variable *v)
{
    value found = {v->type, .home = HOME_REGISTERS};
    unsigned width = 0;
    for (size_t i = 0; i < COUNT_OF(found.registers) && v->registers[i][0] != '\0'; i++) {
        const char *name = v->registers[i];
        const bool is_byte = name[1] == 'l' || name[1] == 'h';
        const int index = register_named(is_byte ? (const char[]){name[0], 'x'} : name, 2);
        if ((unsigned)index >= FRAME_REGISTERS || !(frame->known >> index & 1))
            return lost(v, "not saved");
        const uint16_t word = frame->registers[index];
        found.bits |= (uint64_t)(name[1] == 'h' ? word >> 8
                                 : is_byte      ? word & 0xFF
                                                : word)
                      << width;
        found.registers[found.register_count++] = (uint8_t)index;
        found.home = name[1] == 'h' ? HOME_NONE : found.home;
        width += is_byte ? 8 : 16;
    }
    return width >= 8 * (uint64_t)v->type->size && width != 0 ? found : lost(v, "optimised away");
}

value scope_variable(emu16 *m, const call_frame *frame, const variable *v)
{
    if (v->place == PLACE_STATIC)
        return value_at(v->type, v->address);
    if (frames_skip_prologue(m, frame->code) != frame->code)
        return lost(v, "not set up yet");
    if (frame->is_leaving)
        return lost(v, "gone");
    if (v->place == PLACE_REGISTERS)
        return in_registers(frame, v);
    if (v->place == PLACE_UNKNOWN)
        return lost(v, "optimised away");
    return frame->base != 0 ? value_at(v->type, v->address) : lost(v, "not saved");
}

static bool is_named(const request *r, const char *own, const char *name)
{
    return own != NULL && (r->is_case_blind ? strcasecmp : strcmp)(own, name) == 0;
}

static bool find_local(request *r, const char *name, value *found)
{
    const call_frame *frame = scope_frame(r);
    variable all[MAX_VARIABLES];
    const size_t count = variables_in_scope(r->machine, (variable_frame){frame->code, frame->base},
                                            all, MAX_VARIABLES);
    const variable *object = NULL;
    for (size_t i = 0; i < count && i < MAX_VARIABLES; i++) {
        if (is_named(r, all[i].name, name)) {
            *found = scope_variable(r->machine, frame, &all[i]);
            return true;
        }
        if (is_named(r, all[i].name, r->is_case_blind ? "Self" : "this"))
            object = &all[i];
    }
    if (object == NULL)
        return false;
    /* `this` is followed as a reference is, so that a bad one spoils only its members. */
    value self = scope_variable(r->machine, frame, object);
    symbol_type reference = *type_of(self);
    reference.kind = reference.kind == TYPE_POINTER ? TYPE_REFERENCE : reference.kind;
    self.type = type_keep(r, reference);
    const bool is_member = operator_find_member(r, value_referent(r, self), name, found);
    r->type_count -= self.type != &type_unknown;
    return is_member;
}

/* Several files may each have a static symbol of one name. The frame's own file comes first. */
static bool find_in_module(request *r, const char *name, bool only_own_file, value *found)
{
    uint32_t position;
    const loaded_module *module = module_holding(r->machine, scope_frame(r)->code, &position);
    const symbol_table *table = module != NULL ? module->symbols : NULL;
    const symbol_entry *function = table != NULL ? symbols_at(table, position) : NULL;
    for (size_t i = 0; function != NULL && i < table->symbols.count; i++) {
        const symbol_entry *s = &table->symbols.items[i];
        emu16_far address;
        if ((!only_own_file || (s->is_static && s->object == function->object)) &&
            !s->is_absolute && is_named(r, s->name, name) &&
            module_relocate(module, s->address, &address)) {
            *found = s->is_code ? value_of_address(address) : value_at(s->type, address);
            return true;
        }
    }
    return false;
}

static bool find_global(request *r, const char *name, value *found)
{
    variable global;
    emu16_symbol symbol;
    if (variables_find(r->machine, NULL, name, &global))
        *found = value_at(global.type, global.address);
    else if (machine_has_symbol(r->machine, name, &symbol))
        *found = value_of_address(symbol.address);
    else
        return false;
    return true;
}

static bool find_constant(request *r, const char *name, value *found)
{
    const symbol_table *table = table_of(r);
    for (size_t i = 0; table != NULL && i < table->types.count; i++) {
        const symbol_type *type = table->types.items[i];
        for (uint32_t j = 0; type->kind == TYPE_ENUM && j < type->member_count; j++) {
            if (is_named(r, type->members[j].name, name)) {
                *found = (value){type, .bits = (uint64_t)type->members[j].offset};
                return true;
            }
        }
    }
    return false;
}

void scope_note_language(request *r)
{
    r->is_case_blind = has_pascal_source(table_of(r));
}

bool scope_find(request *r, const char *name, value *found)
{
    scope_note_language(r);
    return find_local(r, name, found) || find_in_module(r, name, true, found) ||
           find_global(r, name, found) ||
           (r->is_case_blind && find_in_module(r, name, false, found)) ||
           find_constant(r, name, found);
}

const symbol_type *scope_find_type(request *r, type_kind tag, const char *name)
{
    const symbol_table *table = table_of(r);
    const symbol_type *best = NULL;
    for (size_t i = 0; table != NULL && i < table->types.count; i++) {
        const symbol_type *type = table->types.items[i];
        /* A structure that one file only declares has no size there. */
        if (is_named(r, type->name, name) && (tag == TYPE_UNKNOWN || type->kind == tag) &&
            (best == NULL || (best->size == 0 && type->size != 0)))
            best = type;
    }
    return best;
}
