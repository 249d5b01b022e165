/* The global atoms and each module's own share one table, which is an object's data. */
#include "os/win16/atoms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "os/win16/loader.h"
#include "os/win16/objects.h"
#include "os/win16/pointers.h"

#define MOST_ATOMS 4096U

/* The rows' values. */
enum {
    GLOBAL,
    LOCAL
};

typedef struct atom {
    uint32_t uses;    /* 0 if the entry is free */
    uint32_t order;   /* of the module whose data segment has a local atom */
    uint16_t segment; /* that segment, or 0 for a global atom */
    char name[256];
} atom;

static size_t atom_count(const kernel *k)
{
    const object *table = object_find(k, state_of(k)->atoms, KIND(INTERNAL));
    return table == NULL ? 0 : table->size / sizeof(atom);
}

static uint32_t order_of(const kernel *k, uint16_t segment)
{
    const win16_module *module = module_of_segment(k, segment);
    return module == NULL ? 0 : module->order;
}

/* NULL if the entry is free. A module's atoms go with it. */
static const atom *entry_at(const kernel *k, size_t index)
{
    if (index >= atom_count(k))
        return NULL;
    const atom *entry = OBJECT_DATA(k, state_of(k)->atoms, atom) + index;
    return entry->uses != 0 && entry->order == order_of(k, entry->segment) ? entry : NULL;
}

static const atom *atom_in(const kernel *k, uint16_t segment, uint16_t number)
{
    const atom *entry = entry_at(k, (size_t)number - FIRST_STRING_ATOM);
    return entry != NULL && entry->segment == segment ? entry : NULL;
}

const char *atom_name(const kernel *k, uint16_t number)
{
    const atom *entry = atom_in(k, 0, number);
    return entry == NULL ? NULL : entry->name;
}

static uint16_t segment_of(const kernel_call *call)
{
    return call->service->value == LOCAL ? call->registers->ds : 0;
}

static atom *edit_atom(kernel *k, uint16_t number)
{
    return cpu_poke_at(k->cpu,
                       OBJECT_DATA(k, state_of(k)->atoms, atom) + (number - FIRST_STRING_ATOM),
                       sizeof(atom));
}

/* The atom that the first argument names, or 0. `*name` is set if a string atom could be made. */
static uint16_t look_up(kernel_call *call, const char **name)
{
    const emu16_far given = call->arguments[0];
    const char *text = emu16_segment_of(given) == 0 ? "#" : call_string(call, given);
    if (text == NULL || text[0] == '\0' || strlen(text) >= sizeof((atom *)NULL)->name)
        return 0;
    if (text[0] == '#' && text[1 + strspn(text + 1, "0123456789")] == '\0') {
        const unsigned long number = emu16_segment_of(given) ? strtoul(text + 1, NULL, 10) : given;
        return number < FIRST_STRING_ATOM ? (uint16_t)number : 0;
    }
    *name = text;
    for (size_t i = 0; i < atom_count(call->k); i++) {
        const atom *entry = atom_in(call->k, segment_of(call), (uint16_t)(FIRST_STRING_ATOM + i));
        if (entry != NULL && strcasecmp(entry->name, text) == 0)
            return (uint16_t)(FIRST_STRING_ATOM + i);
    }
    return 0;
}

static uint32_t find_atom(kernel_call *call)
{
    const char *name;
    return look_up(call, &name);
}

static uint16_t make_atom(kernel_call *call, const char *name)
{
    kernel *k = call->k;
    if (state_of(k)->atoms == 0)
        edit_state(k)->atoms = object_create_stock(k, EMU16_OBJECT_INTERNAL, 0);
    size_t index = 0;
    while (entry_at(k, index) != NULL)
        index++;
    if (state_of(k)->atoms == 0 || index == MOST_ATOMS ||
        !machine_grants_object(k->m, call->service->name, (uint32_t)strlen(name) + 1) ||
        (index == atom_count(k) &&
         !object_resize(k, state_of(k)->atoms, (index + 1) * sizeof(atom))))
        return 0;
    const uint16_t number = (uint16_t)(FIRST_STRING_ATOM + index);
    atom *made = edit_atom(k, number);
    *made = (atom){.order = order_of(k, segment_of(call)), .segment = segment_of(call)};
    memcpy(made->name, name, strlen(name));
    return number;
}

static uint32_t add_atom(kernel_call *call)
{
    const char *name = NULL;
    uint16_t number = look_up(call, &name);
    if (name != NULL && number == 0)
        number = make_atom(call, name);
    if (name != NULL && number != 0) {
        edit_atom(call->k, number)->uses++;
        if (call->service->value == GLOBAL)
            object_record(call->k, EMU16_OBJECT_ATOM, number);
    }
    return number;
}

/* Returns 0 for success. */
static uint32_t delete_atom(kernel_call *call)
{
    const uint16_t number = word_argument(call, 0);
    if (number < FIRST_STRING_ATOM)
        return 0;
    if (atom_in(call->k, segment_of(call), number) == NULL) {
        object_tell_misuse(call, number, EMU16_OBJECT_UNKNOWN, "an atom");
        return number;
    }
    if (call->service->value == GLOBAL)
        object_forget(call->k, KIND(ATOM), number);
    edit_atom(call->k, number)->uses--;
    return 0;
}

static uint32_t get_atom_name(kernel_call *call)
{
    const uint16_t number = word_argument(call, 0);
    const atom *entry = atom_in(call->k, segment_of(call), number);
    char digits[sizeof "#65535"] = "";
    if (number != 0 && number < FIRST_STRING_ATOM)
        (void)snprintf(digits, sizeof digits, "#%u", number);
    return call_give_text(call, call->arguments[1], signed_argument(call, 2),
                          entry != NULL ? entry->name : digits);
}

const service atom_services[] = {
    {68, "InitAtomTable", "w:w", serve_constant, .value = true},
    {69, "FindAtom", "p:w", find_atom, .value = LOCAL},
    {70, "AddAtom", "p:w", add_atom, ZERO_FAILS, .value = LOCAL},
    {71, "DeleteAtom", "w:w", delete_atom, NONZERO_FAILS, .value = LOCAL},
    {72, "GetAtomName", "wpw:w", get_atom_name, .value = LOCAL},
    {0}};

const service user_atom_services[] = {
    {268, "GlobalAddAtom", "p:w", add_atom, ZERO_FAILS, .value = GLOBAL},
    {269, "GlobalDeleteAtom", "w:w", delete_atom, NONZERO_FAILS, .value = GLOBAL},
    {270, "GlobalFindAtom", "p:w", find_atom, .value = GLOBAL},
    {271, "GlobalGetAtomName", "wpw:w", get_atom_name, .value = GLOBAL},
    {0}};
