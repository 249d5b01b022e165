/*
 * Writing a dump. It holds the guest's state only, so it does not depend on emu16's internals.
 */
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "dump/format.h"
#include "emu16/check.h"

#define GUEST_PAGES (CPU_GUEST_MEMORY_SIZE / CPU_PAGE_SIZE)

typedef struct dump {
    emu16 *m;
    text_buffer file;
    size_t section; /* where the open section's length goes */
} dump;

static void put(dump *d, uint32_t value, unsigned size)
{
    uint8_t bytes[4];
    store32(bytes, value);
    text_append(&d->file, bytes, size);
}

static void put_text(dump *d, const char *text)
{
    text_append(&d->file, text, strlen(text) + 1);
}

static void put_choice(dump *d, unsigned value, const unsigned *choices, size_t count)
{
    uint32_t index = 0;
    while (index + 1 < count && choices[index] != value)
        index++;
    put(d, index, 1);
}

/* Also closes the section before. */
static void begin(dump *d, const char *tag)
{
    if (d->section != 0 && !d->file.failed)
        store32(d->file.bytes + d->section, (uint32_t)(d->file.size - d->section - 4));
    text_append(&d->file, tag, DUMP_TAG_SIZE);
    d->section = d->file.size;
    put(d, 0, 4);
}

static void put_machine(dump *d)
{
    begin(d, "MACH");
    put_choice(d, emu16_target_of(d->m), dump_targets, COUNT_OF(dump_targets));
    put(d, (uint8_t)emu16_model_of(d->m), 1);
    const emu16_registers r = emu16_get_registers(d->m);
    const uint16_t *registers[] = DUMP_REGISTERS(&r);
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        put(d, *registers[i], 2);
}

static void put_backtrace(dump *d)
{
    emu16_far frames[DUMP_MAX_FRAMES];
    emu16_far slots[DUMP_MAX_FRAMES];
    const size_t count = machine_backtrace(d->m, frames, slots, COUNT_OF(frames));
    begin(d, "BACK");
    for (size_t i = 0; i < count; i++)
        put(d, frames[i], 4);
    begin(d, "SLOT");
    for (size_t i = 0; i < count; i++)
        put(d, slots[i], 4);

    const machine_system *system = machine_system_of(d->m);
    emu16_symbol symbol;
    for (size_t i = 0; i < count && system->symbol_at != NULL; i++) {
        if (!system->symbol_at(d->m, frames[i], &symbol))
            continue;
        begin(d, "NAME");
        put(d, frames[i], 4);
        put(d, symbol.address, 4);
        put_text(d, symbol.name);
    }
}

/* Also notes the pages that the descriptors reach. */
static void put_descriptors(dump *d, bool *is_wanted)
{
    begin(d, "DESC");
    for (uint32_t selector = 7; selector < CPU_LDT_ENTRIES * 8; selector += 8) {
        const cpu_descriptor entry = cpu_get_descriptor(machine_cpu(d->m), (uint16_t)selector);
        if (entry.type == CPU_SEGMENT_UNUSED)
            continue;
        put(d, selector, 2);
        put(d, entry.base, 4);
        put(d, entry.limit, 4);
        put_choice(d, entry.type, dump_descriptor_types, COUNT_OF(dump_descriptor_types));
        put(d, !entry.is_absent, 1);
        const uint64_t last = ((uint64_t)entry.base + entry.limit) / CPU_PAGE_SIZE;
        for (uint32_t page = entry.base / CPU_PAGE_SIZE;
             !entry.is_absent && page <= last && page < GUEST_PAGES; page++)
            is_wanted[page] = true;
    }
}

/* On DOS every page is wanted, since a freed EMS page may still be in view. */
static void put_banks(dump *d, bool *is_wanted)
{
    const cpu *c = machine_cpu(d->m);
    memset(is_wanted, true, cpu_guest_memory_size(c) / CPU_PAGE_SIZE);
    if (!cpu_has_banks(c))
        return;
    begin(d, "BANK");
    for (unsigned bank = 0; bank < CPU_BANK_COUNT; bank++)
        put(d, cpu_bank_address(c, bank), 4);
}

/* Zeros at either end of a page are left out. */
static void put_page(dump *d, emu16_address address)
{
    const uint8_t *bytes = cpu_peek(machine_cpu(d->m), address);
    uint32_t start = 0;
    uint32_t end = CPU_PAGE_SIZE;
    while (start < end && bytes[start] == 0)
        start++;
    while (start < end && bytes[end - 1] == 0)
        end--;
    if (start == end)
        return;
    begin(d, "DATA");
    put(d, address + start, 4);
    text_append(&d->file, bytes + start, end - start);
}

static void put_memory(dump *d)
{
    bool *is_wanted = calloc(GUEST_PAGES, sizeof *is_wanted);
    d->file.failed |= is_wanted == NULL;
    if (is_wanted == NULL)
        return;
    if (emu16_target_of(d->m) == EMU16_TARGET_WIN16)
        put_descriptors(d, is_wanted);
    else
        put_banks(d, is_wanted);
    for (uint32_t page = 0; page < cpu_guest_memory_size(machine_cpu(d->m)) / CPU_PAGE_SIZE;
         page++) {
        if (is_wanted[page])
            put_page(d, page * CPU_PAGE_SIZE);
    }
    free(is_wanted);
}

static bool put_segment(void *context, const emu16_segment *segment)
{
    dump *d = context;
    put_choice(d, segment->kind, dump_segment_kinds, COUNT_OF(dump_segment_kinds));
    put(d, segment->segment, 2);
    put(d, segment->selectors, 2);
    put(d, segment->address, 4);
    put(d, segment->size, 4);
    put(d, segment->owner, 2);
    put(d, segment->flags, 2);
    put(d, segment->locks, 1);
    put(d, segment->discarded, 1);
    put(d, segment->has_local_heap, 1);
    put_text(d, segment->owner_name);
    return true;
}

static void put_segments(dump *d)
{
    const emu16_error before = *emu16_last_error(d->m);
    begin(d, "SEGS");
    if (emu16_each_segment(d->m, put_segment, d) != EMU16_OK) {
        begin(d, "HARM");
        put(d, emu16_last_error(d->m)->fault.access, 4);
        put_text(d, emu16_last_error(d->m)->message);
    }
    *machine_error(d->m) = before;
}

static void put_blocks(dump *d)
{
    block_list known = {0};
    d->file.failed |= !survey_list_known(d->m, &known);
    begin(d, "BLKS");
    for (size_t i = 0; i < known.count; i++) {
        put(d, known.items[i].pointer, 4);
        put(d, known.items[i].address, 4);
        put(d, known.items[i].size, 4);
        put(d, known.items[i].used, 1);
    }
    free(known.items);
}

static void put_module(dump *d, const loaded_module *loaded)
{
    const symbol_table *table = loaded->symbols;
    begin(d, "MODU");
    put_text(d, loaded->name);
    put(d, loaded->load_segment, 2);
    put(d, loaded->data_segment, 2);
    put(d, loaded->selector_count, 2);
    for (uint16_t i = 0; i < loaded->selector_count; i++)
        put(d, loaded->selectors[i], 2);
    put(d, table != NULL ? (uint32_t)table->source_size : 0, 4);
    if (table == NULL)
        return;
    text_append(&d->file, table->source, table->source_size);
    for (size_t i = 0; i < table->files.count; i++)
        put_text(d, table->files.items[i]);
}

emu16_status emu16_write_dump(emu16 *m, const char *path, const char *note)
{
    dump d = {.m = m};
    text_append(&d.file, DUMP_MAGIC, DUMP_MAGIC_SIZE);
    put(&d, DUMP_VERSION, 4);
    put_machine(&d);
    begin(&d, "NOTE");
    put_text(&d, note != NULL ? note : "");
    put_backtrace(&d);
    put_segments(&d);
    put_blocks(&d);
    size_t modules = 0;
    while (module_at(m, modules) != NULL)
        modules++;
    while (modules > 0)
        put_module(&d, module_at(m, --modules));
    put_memory(&d);
    begin(&d, "END ");

    const emu16_status status = d.file.failed ? error_no_memory(machine_error(m))
                                              : file_save_output(path, FILE_DUMP, d.file.bytes,
                                                                 d.file.size, machine_error(m));
    free(d.file.bytes);
    return status;
}
