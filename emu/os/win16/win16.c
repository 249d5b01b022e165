#include "os/win16/win16.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "os/win16/blocks.h"
#include "os/win16/callbacks.h"
#include "os/win16/clock.h"
#include "os/win16/loader.h"
#include "os/win16/local.h"
#include "os/win16/objects.h"
#include "os/win16/pool.h"
#include "os/win16/resources.h"
#include "os/win16/selectors.h"
#include "os/win16/tasks.h"
#include "os/win16/user/system.h"

#define MOST_MEMORY_KIB 262144U

#define RESERVE(k, array, count)                                                                   \
    ((k)->array.address = cpu_reserve((k)->cpu, (uint32_t)((count) * sizeof *(k)->array.items)),   \
     (k)->array.items = cpu_peek((k)->cpu, (k)->array.address), (k)->array.address != 0)

static emu16_status boot(emu16 *m, const emu16_options *options, void **state)
{
    if (options->memory_kib > MOST_MEMORY_KIB)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "a Win16 machine has at most %u KiB, not %u",
                            MOST_MEMORY_KIB, options->memory_kib);
    if (options->selectors > CPU_LDT_ENTRIES)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "the LDT has %u entries, not %u",
                            CPU_LDT_ENTRIES, options->selectors);
    kernel *k = *state = malloc(sizeof *k);
    if (k == NULL)
        return error_no_memory(machine_error(m));
    *k = (kernel){.m = m,
                  .cpu = machine_cpu(m),
                  .is_standard = options->standard_mode,
                  .is_checked = options->check,
                  .memory_limit =
                      (options->memory_kib ? options->memory_kib : MACHINE_WIN16_KIB) * 1024,
                  .selector_limit = options->selectors ? options->selectors : CPU_LDT_ENTRIES};
    if (!RESERVE(k, state, 1) || !RESERVE(k, entries, ENTRY_COUNT) ||
        !RESERVE(k, low_memory_used, LOW_MEMORY_UNITS / 64) || !RESERVE(k, modules, MAX_MODULES) ||
        !RESERVE(k, imports, MAX_FOREIGN_IMPORTS) || !RESERVE(k, suspended, MAX_SUSPENDED_CALLS) ||
        !RESERVE(k, pool, POOL_SIZE) || !objects_start(k))
        return error_no_memory(machine_error(m));
    selectors_start(k);
    k->dos = dos_services_create(m, options);
    emu16_status status = k->dos != NULL ? calls_start(k) : machine_error(m)->code;
    if (status == EMU16_OK)
        status = user_start(k);
    return status == EMU16_OK ? tasks_start(k) : status;
}

static void destroy(void *state)
{
    kernel *k = state;

    tdestroy(k->strings, free);
    resources_release(k);
    free(k->services.items);
    free(k->host_imports.items);
    free(k->export_sizes.entries);
    free(k->user);

    free(k);
}

static emu16_status load(emu16 *m, const machine_program *program, const char *const *arguments,
                         bool *is_library)
{
    kernel *k = machine_system_state(m);
    const win16_module *module;
    emu16_status status = loader_load(k, program, &module);
    if (status != EMU16_OK)
        return status;
    *is_library = module->is_library;
    return *is_library ? libraries_begin_host_load(k, module) : task_begin(k, module, arguments);
}

static void restored(emu16 *m)
{
    const kernel *k = machine_system_state(m);
    dos_services_restored(k->dos);
}

static const char *owner_name(const kernel *k, const ldt_entry *entry)
{
    if (entry == entry_of(k, CURRENT_DS))
        return "(reserved)";
    if (entry->owner == 0)
        return entry->kind == EMU16_SEGMENT_ALIAS ? "(ended task)" : "KERNEL";
    const win16_module *module = module_numbered(k, entry_of(k, entry->owner)->module);
    return module != NULL ? module->name : "(host)";
}

static emu16_status each_segment(emu16 *m, emu16_segment_visitor *visit, void *context)
{
    const kernel *k = machine_system_state(m);
    for (uint16_t selector = 0; (selector = selectors_next(k, selector)) != 0;) {
        const ldt_entry *entry = entry_of(k, selector);
        if (entry->use == ENTRY_TILE)
            continue;
        emu16_segment segment = {.kind = (emu16_segment_kind)entry->kind,
                                 .segment = selector,
                                 .selectors = entry->selectors,
                                 .address = entry->store,
                                 .size = entry->size,
                                 .owner = entry->owner,
                                 .flags = entry->flags,
                                 .locks = entry->locks,
                                 .discarded = entry->use == ENTRY_BLOCK && entry->size == 0,
                                 .has_local_heap = entry->has_local_heap};
        const win16_module *module =
            entry->use == ENTRY_BLOCK ? module_numbered(k, entry->module) : NULL;
        if (module != NULL && module->is_library && module->handle == selector)
            segment.loads = (uint16_t)module->loads;
        (void)snprintf(segment.owner_name, sizeof segment.owner_name, "%.15s",
                       owner_name(k, entry));
        text_make_printable(segment.owner_name);
        if (!visit(context, &segment))
            break;
    }
    return EMU16_OK;
}

static emu16_holdings holdings(emu16 *m)
{
    return state_of(machine_system_state(m))->holdings;
}

static void reset_peaks(emu16 *m)
{
    emu16_holdings *held = &edit_state(machine_system_state(m))->holdings;
    held->peak_selectors = held->selectors;
    held->peak_bytes = held->bytes;
}

/* A location is a selector's number and an offset. */
static location location_of(const emu16 *m, emu16_far pointer)
{
    (void)m;
    return emu16_segment_of(pointer) / SELECTOR_STEP * SEGMENT_SIZE + emu16_offset_of(pointer);
}

static emu16_far pointer_to(location at)
{
    return emu16_make_far(selector_of(at / SEGMENT_SIZE), (uint16_t)at);
}

static uint32_t resolve(const emu16 *m, location at, uint32_t size, emu16_address *address)
{
    const uint32_t offset = at % SEGMENT_SIZE;
    const cpu_descriptor d = cpu_get_descriptor(machine_cpu(m), selector_of(at / SEGMENT_SIZE));
    *address = d.base + offset;
    if (d.type == CPU_SEGMENT_UNUSED || d.is_absent || offset > d.limit ||
        (uint64_t)d.base + offset >= cpu_guest_memory_size(machine_cpu(m)))
        return 0;
    return smaller(smaller(size, cpu_guest_memory_size(machine_cpu(m)) - *address),
                   smaller(d.limit, SEGMENT_SIZE - 1) + 1 - offset);
}

static const address_space space = {.location_of = location_of,
                                    .pointer_to = pointer_to,
                                    .resolve = resolve,
                                    .block_granule = SEGMENT_SIZE,
                                    .selector_bits = 6, /* the LDT, and ring 2 or 3 */
                                    .block_name = "global block",
                                    .program_block_name = "data segment",
                                    .allocator_name = "GlobalAlloc"};

static system_room room(emu16 *m)
{
    const kernel *k = machine_system_state(m);
    return (system_room){excess(k->memory_limit, holdings(m).bytes),
                         excess(k->selector_limit, holdings(m).selectors)};
}

static void delay_reuse(emu16 *m, bool is_delayed)
{
    (void)emu16_delay_reuse(m, is_delayed);
}

static void keep_apart(emu16 *m, bool is_kept)
{
    ((kernel *)machine_system_state(m))->keeps_apart = is_kept;
}

static void each_root(emu16 *m, machine_root_visitor *visit, void *context)
{
    objects_each_root(machine_system_state(m), visit, context);
}

unsigned emu16_object_count(emu16 *m, emu16_object_kinds kinds)
{
    return machine_system_of(m) == &win16_system ? objects_count(machine_system_state(m), kinds)
                                                 : 0;
}

const machine_system win16_system = {.boot = boot,
                                     .destroy = destroy,
                                     .load = load,
                                     .interrupt = interrupts_serve,
                                     .exception = interrupts_reflect_exception,
                                     .tick = clock_tick,
                                     .restored = restored,
                                     .each_segment = each_segment,
                                     .holdings = holdings,
                                     .reset_peaks = reset_peaks,
                                     .space = &space,
                                     .room = room,
                                     .delay_reuse = delay_reuse,
                                     .keep_apart = keep_apart,
                                     .each_root = each_root,
                                     .loan_selector = CURRENT_DS,
                                     .borrow_near = local_borrow,
                                     .give_back_near = local_give_back,
                                     .extend_segment = local_extend_segment,
                                     .local_heap_end = local_heap_end,
                                     .shrink_segment = local_shrink_segment,
                                     .find_symbol = names_find,
                                     .symbol_at = names_at};
