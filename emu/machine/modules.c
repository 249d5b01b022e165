/*
 * Symbol tables and modules are kept on the host for the machine's life, once each, because a
 * restore may bring any of them back. The list of those loaded now is in the CPU's memory.
 */
#include "machine/modules.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "machine/internal.h"

#define MAX_LOADED 512
#define SELECTOR_PRIVILEGE 3U

typedef struct loaded_list {
    uint64_t generation;
    uint32_t count;
    uint32_t ids[MAX_LOADED]; /* an index into the machine's `modules`, plus one */
} loaded_list;

void modules_start(emu16 *m)
{
    m->loaded_modules = cpu_reserve(m->cpu, sizeof(loaded_list));
}

static void free_module(const loaded_module *known)
{
    free((void *)known->name);
    free((void *)known->selectors);
}

void modules_free(emu16 *m)
{
    for (size_t i = 0; i < m->symbol_tables.count; i++)
        symbols_free(m->symbol_tables.items[i]);
    for (size_t i = 0; i < m->modules.count; i++)
        free_module(&m->modules.items[i]);
    free((void *)m->symbol_tables.items);
    free(m->modules.items);
}

static const loaded_list *loaded_now(const emu16 *m)
{
    return cpu_peek(m->cpu, m->loaded_modules);
}

static loaded_list *change_loaded(emu16 *m)
{
    loaded_list *list = cpu_poke(m->cpu, m->loaded_modules, sizeof *list);
    list->generation = ++m->module_changes;
    return list;
}

/* The option is about what the user loads. A DLL that comes later may have a model of its own. */
static char settle_model(const emu16 *m, const loaded_module *loaded)
{
    const char own = (char)(loaded->symbols != NULL ? loaded->symbols->model : 0);
    const bool is_users = !loaded->is_library || module_at(m, 0) == NULL;
    if (m->model != 0 && (is_users || own == 0))
        return m->model;
    return (char)(own != 0 ? own : 'l');
}

static bool is_same_module(const loaded_module *a, const loaded_module *b)
{
    return a->symbols == b->symbols && a->load_segment == b->load_segment &&
           a->data_segment == b->data_segment && a->selector_count == b->selector_count &&
           a->model == b->model && a->psp == b->psp && a->doubt == b->doubt &&
           strcmp(a->name, b->name) == 0 &&
           (a->selectors == NULL || b->selectors == NULL ||

            memcmp(a->selectors, b->selectors, a->selector_count * sizeof *a->selectors) == 0);
}

/* The id of a module like `wanted`, whose name and selectors are copied. 0 without memory. */
static uint32_t remember(emu16 *m, loaded_module wanted)
{
    const size_t bytes = wanted.selector_count * sizeof *wanted.selectors;
    char *name = strdup(wanted.name);
    uint16_t *selectors = wanted.selectors != NULL ? malloc(bytes + 1) : NULL;
    const bool is_copied = name != NULL && (selectors != NULL || wanted.selectors == NULL);
    wanted.name = name;
    wanted.selectors = selectors != NULL ? memcpy(selectors, wanted.selectors, bytes) : NULL;

    uint32_t id = 0;
    if (is_copied) {
        text_make_printable(name);
        for (size_t i = 0; id == 0 && i < m->modules.count; i++)
            id = is_same_module(&m->modules.items[i], &wanted) ? (uint32_t)i + 1 : 0;
        if (id == 0 && ARRAY_PUSH(&m->modules, wanted))
            return (uint32_t)m->modules.count;
    }
    free_module(&wanted);
    return id;
}

emu16_status modules_add(emu16 *m, const machine_program *program, loaded_module placed,
                         uint32_t *id)
{
    if (loaded_now(m)->count == MAX_LOADED)
        return machine_fail(m, EMU16_NO_MEMORY, "more than the limit of %d modules are loaded",
                            MAX_LOADED);
    const emu16_status status = modules_read_symbols(m, program, &placed);
    if (status != EMU16_OK)
        return status;
    emu16_far dgroup;
    if (placed.data_segment == 0 && placed.symbols != NULL && placed.symbols->has_dgroup &&
        module_relocate(&placed, emu16_make_far(placed.symbols->dgroup, 0), &dgroup))
        placed.data_segment = emu16_segment_of(dgroup);

    placed.model = settle_model(m, &placed);
    *id = remember(m, placed);
    if (*id == 0)
        return error_no_memory(&m->error);

    loaded_list *list = change_loaded(m);
    list->ids[list->count++] = *id;
    NOTIFY(m, symbols_changed, observer->context)
    NOTIFY(m, loaded, observer->context)
    return EMU16_OK;
}

void modules_remove(emu16 *m, uint32_t id)
{
    for (uint32_t i = loaded_now(m)->count; i-- > 0;) {
        if (loaded_now(m)->ids[i] == id) {
            loaded_list *list = change_loaded(m);
            memmove(&list->ids[i], &list->ids[i + 1], (--list->count - i) * sizeof id);
            NOTIFY(m, symbols_changed, observer->context)
            return;
        }
    }
}

const loaded_module *module_at(const emu16 *m, size_t index)
{
    const loaded_list *list = loaded_now(m);
    return index < list->count ? &m->modules.items[list->ids[list->count - 1 - index] - 1] : NULL;
}

void modules_learn_from_main(emu16 *m, const emu16_function *main, char model)
{
    loaded_module *newest = (loaded_module *)module_at(m, 0);
    if (m->model == 0 && (newest->symbols == NULL || newest->symbols->model == 0))
        newest->model = model;
    /* With far data DS may be anything. With near data it is DGROUP, whatever a map suggests. */
    if (!convention_has_far_data(model))
        newest->data_segment = main->data_segment;
    newest->main = *main;
    m->latest_model.letter = 0;
}

uint64_t modules_generation(const emu16 *m)
{
    return loaded_now(m)->generation;
}

/* The newest program's, or without a program the oldest DLL's. */
char emu16_model_of(const emu16 *m)
{
    char model = (char)(m->model != 0 ? m->model : 'l');
    const loaded_module *loaded;
    for (size_t i = 0; (loaded = module_at(m, i)) != NULL; i++) {
        model = loaded->model;
        if (!loaded->is_library)
            break;
    }
    return model;
}

bool module_relocate(const loaded_module *loaded, emu16_far linked, emu16_far *address)
{
    uint16_t segment = emu16_segment_of(linked);
    if (loaded->selectors == NULL)
        segment += loaded->load_segment;
    else if (segment >= 1 && segment <= loaded->selector_count &&
             loaded->selectors[segment - 1] != 0)
        segment = loaded->selectors[segment - 1];
    else
        return false;
    *address = emu16_make_far(segment, emu16_offset_of(linked));
    return true;
}

emu16_far module_find(const loaded_module *loaded, const char *name)
{
    const symbol_entry *found =
        loaded->symbols != NULL ? symbols_find(loaded->symbols, name) : NULL;
    emu16_far address;
    return found != NULL && module_relocate(loaded, found->address, &address) ? address : 0;
}

uint32_t module_rest_of_symbol(const emu16 *m, emu16_far address)
{
    uint32_t position;
    const loaded_module *loaded = module_holding(m, address, &position);
    const symbol_table *table = loaded != NULL ? loaded->symbols : NULL;
    const symbol_entry *symbol = table != NULL ? symbols_at(table, position) : NULL;
    if (symbol == NULL)
        return UINT32_MAX;
    const symbol_segment *segment = symbols_segment_at(table, position);
    const uint32_t end = segment->position + segment->size;
    if (symbol->size != 0)
        return symbol->position + symbol->size - position;
    const bool has_next = ++symbol < table->symbols.items + table->symbols.count;
    return (has_next && symbol->position < end ? symbol->position : end) - position;
}

const loaded_module *module_holding(const emu16 *m, emu16_far address, uint32_t *position)
{
    const loaded_module *loaded;
    for (size_t i = 0; (loaded = module_at(m, i)) != NULL; i++) {
        if (loaded->selectors == NULL && loaded->symbols != NULL) {
            *position = symbols_position(loaded->symbols, address) - loaded->load_segment * 16U;
            if (symbols_segment_at(loaded->symbols, *position) != NULL)
                return loaded;
        }
        for (uint16_t n = 0; loaded->selectors != NULL && n < loaded->selector_count; n++) {
            *position = emu16_make_far((uint16_t)(n + 1), emu16_offset_of(address));
            if (loaded->selectors[n] != 0 &&
                (loaded->selectors[n] ^ emu16_segment_of(address)) <= SELECTOR_PRIVILEGE)
                return loaded;
        }
    }
    return NULL;
}
