/* Symbols that are in no map file: the modules' exports, and the stubs. */
#include "os/win16/loader.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "os/win16/calls.h"
#include "symbols/names.h"

/* Every export is taken to be Pascal, but for a name that shows its convention. */
static bool describe(kernel *k, const char *module, const char *name, uint16_t ordinal,
                     emu16_symbol *symbol)
{
    char text[2 * NE_NAME_SIZE];
    if (*name == '\0')
        (void)snprintf(text, sizeof text, "%.255s!%u", module, ordinal);
    else
        (void)snprintf(text, sizeof text, "%s", name);
    char in_source[NAME_SIZE_LIMIT];
    symbol->name = kernel_intern(k, names_from_cxx(text, in_source) ? in_source : text);
    for (char *letter = text; *letter != '\0'; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    /* KERNEL's _lopen and similar functions are Pascal, despite their underscore. */
    size_t skipped = strcmp(module, "KERNEL") == 0 ? strspn(text, "_") : 0;
    symbol->link_name = kernel_intern(k, text + skipped);
    symbol->module = kernel_intern(k, module);
    return symbol->name != NULL && symbol->link_name != NULL && symbol->module != NULL;
}

static bool describe_stub(kernel *k, emu16_far address, emu16_symbol *symbol)
{
    foreign_import import;
    *symbol = (emu16_symbol){.is_code = true};
    return calls_identify(k, address, &import, &symbol->address) &&
           describe(k, import.module, import.name, import.ordinal, symbol);
}

static bool describe_export(kernel *k, const win16_module *module, uint16_t ordinal,
                            emu16_symbol *symbol)
{
    ne_exports exports = module_exports(k, module);
    char name[NE_NAME_SIZE] = "";
    ne_find_name(&exports, ordinal, name);
    emu16_far address = module_export(k, module, NULL, ordinal);
    *symbol = (emu16_symbol){.address = address,
                             .data_segment = module->data_segment,
                             .is_code = entry_of(k, emu16_segment_of(address))->kind ==
                                        EMU16_SEGMENT_CODE};
    return address != 0 && describe(k, module->name, name, ordinal, symbol);
}

/* The first export that has this name in C++, or 0. */
static uint16_t find_cxx_ordinal(const ne_exports *exports, const char *name)
{
    ne_entry_cursor cursor = {.rest = exports->entries};
    for (ne_entry entry; ne_next_entry(&cursor, &entry);) {
        char exported[NE_NAME_SIZE] = "";
        char in_source[NAME_SIZE_LIMIT];
        ne_find_name(exports, entry.ordinal, exported);
        if (names_from_cxx(exported, in_source) && strcmp(in_source, name) == 0)
            return entry.ordinal;
    }
    return 0;
}

/* It also tries the name with the underscore that Watcom's convention or cdecl adds. */
static uint16_t find_ordinal(const ne_exports *exports, const char *name)
{
    static const char *const marks[][2] = {{"", ""}, {"", "_"}, {"_", ""}};
    uint16_t ordinal = 0;
    for (size_t i = 0; i < COUNT_OF(marks) && ordinal == 0; i++) {
        char decorated[NE_NAME_SIZE + 1];
        (void)snprintf(decorated, sizeof decorated, "%s%s%s", marks[i][0], name, marks[i][1]);
        ordinal = ne_find_ordinal(exports, decorated);
    }
    return ordinal == 0 && strstr(name, "::") != NULL ? find_cxx_ordinal(exports, name) : ordinal;
}

bool names_find(emu16 *m, const char *name, emu16_symbol *symbol)
{
    kernel *k = machine_system_state(m);
    char wanted[NE_NAME_SIZE] = "";
    const char *mark = strchr(name, '!');
    uint16_t ordinal = 0;
    if (mark != NULL) {
        (void)snprintf(wanted, sizeof wanted, "%.*s", (int)(mark - name), name);
        name = mark + 1;
        char *end;
        unsigned long number = strtoul(name, &end, 10);
        ordinal = *end == '\0' && number <= UINT16_MAX ? (uint16_t)number : 0;
    }
    const win16_module *module;
    for (uint64_t rest = state_of(k)->loaded; (module = modules_take(k, &rest)) != NULL;) {
        ne_exports exports = module_exports(k, module);
        if ((mark == NULL || strcasecmp(wanted, module->name) == 0) &&
            describe_export(k, module, ordinal ? ordinal : find_ordinal(&exports, name), symbol))
            return true;
    }
    return describe_stub(k, calls_find(k, mark ? wanted : NULL, ordinal ? NULL : name, ordinal),
                         symbol);
}

/* A function ends at the first return or jump that no earlier branch leads past. */
static uint32_t measure_function(kernel *k, emu16_far start)
{
    const uint32_t limit = entry_of(k, emu16_segment_of(start))->size;
    uint32_t at = emu16_offset_of(start);
    for (uint32_t farthest = at; at < limit;) {
        const instruction step =
            machine_decode(k->m, emu16_make_far(emu16_segment_of(start), (uint16_t)at));
        const control_flow flow = step.timing.flow;
        at += step.size;
        if ((flow == FLOW_BRANCH || flow == FLOW_JUMP) &&
            emu16_segment_of(step.target) == emu16_segment_of(start))
            farthest = larger(farthest, emu16_offset_of(step.target));
        /* A switch's cases follow its indirect jump. */
        if (!flow_goes_on(flow) && flow != FLOW_INDIRECT_JUMP && farthest < at)
            break;
    }
    return at - emu16_offset_of(start);
}

/* A module exports few of its functions, so most code that follows an export is not part of it. */
static bool is_within_export(kernel *k, const win16_module *module, uint16_t ordinal,
                             uint32_t distance)
{
    const uint64_t key = (uint64_t)text_hash(module->name, SIZE_MAX) << 16 | ordinal;
    uint32_t size = number_map_get(&k->export_sizes, key);
    if (size == 0) {
        size = measure_function(k, module_export(k, module, NULL, ordinal));
        (void)number_map_put(&k->export_sizes, key, size);
    }
    return distance < size;
}

/* As in "BWCC:7", which tells a DLL's code from the program's. */
static bool describe_segment(kernel *k, const win16_module *module, uint16_t selector,
                             emu16_symbol *symbol)
{
    char name[NE_NAME_SIZE + 8];
    (void)snprintf(name, sizeof name, "%s:%u", module->name,
                   module_segment_number(module, selector));
    *symbol = (emu16_symbol){.address = emu16_make_far(selector, 0),
                             .data_segment = module->data_segment,
                             .is_code = true};
    return describe(k, module->name, name, 0, symbol);
}

bool names_at(emu16 *m, emu16_far address, emu16_symbol *symbol)
{
    kernel *k = machine_system_state(m);
    address |= emu16_make_far(RING_3, 0);
    const win16_module *module = module_of_segment(k, emu16_segment_of(address));
    if (module == NULL)
        return describe_stub(k, address, symbol);
    uint16_t nearest = 0;
    uint32_t distance = emu16_offset_of(address) + 1U;
    ne_entry_cursor cursor = {.rest = module_exports(k, module).entries};
    for (ne_entry entry; ne_next_entry(&cursor, &entry);) {
        emu16_far start = module_entry_address(module, &entry);
        if ((entry.flags & NE_ENTRY_EXPORTED) && start <= address && address - start < distance) {
            distance = address - start;
            nearest = entry.ordinal;
        }
    }
    const uint16_t selector = emu16_segment_of(address);
    const bool is_code = entry_of(k, selector)->kind == EMU16_SEGMENT_CODE;
    if (nearest != 0 && (!is_code || is_within_export(k, module, nearest, distance)))
        return describe_export(k, module, nearest, symbol);
    return is_code && module->is_library && describe_segment(k, module, selector, symbol);
}
