/* Looking up the loaded modules and their exports. */
#include <strings.h>

#include "os/win16/blocks.h"
#include "os/win16/loader.h"

/* A program may bring its own copy of the last three, which then takes the place of emu16's. */
static const char *const system_modules[] = {"KERNEL",   "USER",    "GDI",   "KEYBOARD", "WIN87EM",
                                             "DISPLAY",  "SYSTEM",  "SOUND", "MOUSE",    "COMM",
                                             "TOOLHELP", "COMMDLG", "SHELL", "MMSYSTEM", "VER",
                                             "LZEXPAND", "DDEML"};
#define REPLACEABLE_MODULES 3U

static uint16_t handle_among(const char *name, size_t count)
{
    for (unsigned i = 0; i < count; i++) {
        if (strcasecmp(name, system_modules[i]) == 0)
            return selector_after(FIRST_SYSTEM_HANDLE, i);
    }
    return 0;
}

uint16_t system_module_handle(const char *name)
{
    return handle_among(name, COUNT_OF(system_modules) - REPLACEABLE_MODULES);
}

uint16_t supplied_module_handle(const char *name)
{
    return handle_among(name, COUNT_OF(system_modules));
}

const char *system_module_name(uint16_t handle)
{
    unsigned index = (handle - FIRST_SYSTEM_HANDLE) / SELECTOR_STEP;
    return handle % SELECTOR_STEP == 0 && index < COUNT_OF(system_modules) ? system_modules[index]
                                                                           : NULL;
}

win16_module *module_edit(kernel *k, const win16_module *module)
{
    return RESERVED_EDIT(k, modules, module->number);
}

const win16_module *modules_take(const kernel *k, uint64_t *set)
{
    if (*set == 0)
        return NULL;
    const win16_module *module = &k->modules.items[__builtin_ctzll(*set)];
    *set &= *set - 1;
    return module;
}

uint64_t modules_with_imports(const kernel *k, uint64_t set)
{
    const win16_module *module;
    for (uint64_t rest = set; (module = modules_take(k, &rest)) != NULL;) {
        uint64_t more = module->imports & state_of(k)->loaded & ~set;
        rest |= more;
        set |= more;
    }
    return set;
}

const win16_module *module_numbered(const kernel *k, unsigned number)
{
    return number < MAX_MODULES && (state_of(k)->loaded >> number & 1) ? &k->modules.items[number]
                                                                       : NULL;
}

const win16_module *module_named(const kernel *k, const char *name)
{
    const win16_module *module;
    uint64_t rest = state_of(k)->loaded;
    while ((module = modules_take(k, &rest)) != NULL && strcasecmp(name, module->name) != 0)
        continue;
    return module;
}

const win16_module *module_of_segment(const kernel *k, uint16_t selector)
{
    uint16_t owner = is_ldt_selector(selector) ? entry_of(k, selector)->owner : 0;
    const win16_module *module = module_numbered(k, entry_of(k, owner)->module);
    return owner != 0 && module != NULL && module->handle == owner ? module : NULL;
}

const win16_module *module_of_handle(const kernel *k, uint16_t handle)
{
    const task *current = &state_of(k)->current;
    return handle == current->handle ? module_numbered(k, current->module)
                                     : module_of_segment(k, handle);
}

uint16_t module_usage(const kernel *k, const win16_module *module)
{
    uint32_t usage = module->loads;
    const win16_module *other;
    for (uint64_t rest = state_of(k)->loaded; (other = modules_take(k, &rest)) != NULL;)
        usage += other != module && (other->imports & module_bit(module));
    return (uint16_t)smaller(usage, UINT16_MAX);
}

ne_exports module_exports(const kernel *k, const win16_module *module)
{
    const uint8_t *entries = cpu_peek(k->cpu, entry_of(k, module->handle)->store + NE_HEADER_SIZE);
    const uint16_t *sizes = module->table_sizes;
    return (ne_exports){
        {entries, sizes[0]},
        {{entries + sizes[0], sizes[1]}, {entries + sizes[0] + sizes[1], sizes[2]}}};
}

emu16_far module_entry_address(const win16_module *module, const ne_entry *entry)
{
    if (entry->segment == NE_CONSTANT_SEGMENT && module->segment_count < NE_CONSTANT_SEGMENT)
        return emu16_make_far(UINT16_MAX, entry->offset);
    if (entry->segment == 0 || entry->segment > module->segment_count)
        return 0;
    return emu16_make_far(selector_after(module->first_segment, entry->segment - 1U),
                          entry->offset);
}

emu16_far module_export(const kernel *k, const win16_module *module, const char *name,
                        uint16_t ordinal)
{
    ne_exports exports = module_exports(k, module);
    ne_entry entry;
    return ne_find_entry(&exports, name ? ne_find_ordinal(&exports, name) : ordinal, &entry)
               ? module_entry_address(module, &entry)
               : 0;
}
