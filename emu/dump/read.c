/* A dump as a machine, whose system knows only the segments and names that the file lists. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "dump/format.h"
#include "emu16/check.h"

#define MAX_DUMP_SIZE (1U << 30)
#define MAX_SEGMENTS 0x10000U
#define MAX_SELECTORS 255U

typedef struct named_place {
    emu16_far place, start;
    const char *name;
} named_place;

typedef struct dump {
    emu16 *m;
    char *file; /* strings point into it */
    uint32_t version;
    const char *note;
    emu16_far frames[DUMP_MAX_FRAMES], slots[DUMP_MAX_FRAMES];
    size_t frame_count;
    ARRAY(emu16_segment) segments;
    ARRAY(named_place) names;
    emu16_error damage;
    emu16_holdings holdings;
    emu16_status failure; /* while it is read, other than a section that is malformed */
} dump;

/* ---- The system ---- */

static emu16_status boot(emu16 *m, const emu16_options *options, void **state)
{
    (void)options;
    *state = calloc(1, sizeof(dump));
    return *state != NULL ? EMU16_OK : error_no_memory(machine_error(m));
}

static void destroy(void *state)
{
    dump *d = state;
    free(d->file);
    free(d->segments.items);
    free(d->names.items);
    free(d);
}

static emu16_status load(emu16 *m, const machine_program *program, const char *const *arguments,
                         bool *is_library)
{
    (void)arguments;
    *is_library = false;
    return machine_fail(m, EMU16_BAD_ARGUMENT, "%s cannot be loaded into a dump", program->path);
}

static emu16_status each_segment(emu16 *m, emu16_segment_visitor *visit, void *context)
{
    const dump *d = machine_system_state(m);
    for (size_t i = 0; i < d->segments.count; i++) {
        if (!visit(context, &d->segments.items[i]))
            return EMU16_OK;
    }
    if (d->damage.code != EMU16_OK)
        *machine_error(m) = d->damage;
    return d->damage.code;
}

static emu16_holdings holdings(emu16 *m)
{
    return ((const dump *)machine_system_state(m))->holdings;
}

static bool symbol_at(emu16 *m, emu16_far address, emu16_symbol *symbol)
{
    const dump *d = machine_system_state(m);
    for (size_t i = 0; i < d->names.count; i++) {
        const named_place *named = &d->names.items[i];
        if (address >= named->start && address <= named->place) {
            *symbol = (emu16_symbol){named->name, named->name, "", named->start, 0, true};
            return true;
        }
    }
    return false;
}

static const machine_system dump_system = {.boot = boot,
                                           .destroy = destroy,
                                           .load = load,
                                           .each_segment = each_segment,
                                           .holdings = holdings,
                                           .symbol_at = symbol_at};

/* ---- Reading ---- */

/* `is_bad` is set at the end of the data or by an impossible value. Reads then give 0. */
typedef struct cursor {
    char *at, *end;
    bool is_bad;
} cursor;

static char *take_bytes(cursor *in, size_t size)
{
    in->is_bad |= size > (size_t)(in->end - in->at);
    if (in->is_bad)
        return NULL;
    in->at += size;
    return in->at - size;
}

static uint32_t take(cursor *in, unsigned size)
{
    const char *bytes = take_bytes(in, size);
    return bytes != NULL ? load_sized(bytes, size) : 0;
}

static unsigned take_choice(cursor *in, const unsigned *choices, size_t count)
{
    const uint32_t index = take(in, 1);
    in->is_bad |= index >= count;
    return choices[in->is_bad ? 0 : index];
}

/* The text is made safe to print line by line. */
static const char *take_text(cursor *in, bool has_lines)
{
    char *text = take_bytes(in, strnlen(in->at, (size_t)(in->end - in->at)) + 1);
    for (char *line = text; line != NULL;) {
        char *end = has_lines ? strchr(line, '\n') : NULL;
        if (end != NULL)
            *end = '\0';
        text_make_printable(line);
        if (end != NULL)
            *end++ = '\n';
        line = end;
    }
    return text != NULL ? text : "";
}

static bool has_more(const cursor *in)
{
    return !in->is_bad && in->at < in->end;
}

static void read_note(dump *d, cursor *in)
{
    d->note = take_text(in, true);
}

static void read_backtrace(dump *d, cursor *in)
{
    while (has_more(in) && d->frame_count < DUMP_MAX_FRAMES)
        d->frames[d->frame_count++] = take(in, 4);
}

static void read_slots(dump *d, cursor *in)
{
    for (size_t i = 0; has_more(in) && i < DUMP_MAX_FRAMES; i++)
        d->slots[i] = take(in, 4);
}

static void read_name(dump *d, cursor *in)
{
    named_place named;
    named.place = take(in, 4);
    named.start = take(in, 4);
    named.name = take_text(in, false);
    in->is_bad |= d->names.count == DUMP_MAX_FRAMES;
    if (!ARRAY_PUSH(&d->names, named))
        d->failure = EMU16_NO_MEMORY;
}

static void read_descriptors(dump *d, cursor *in)
{
    while (has_more(in)) {
        const uint16_t selector = (uint16_t)take(in, 2);
        cpu_descriptor entry;
        entry.base = take(in, 4);
        entry.limit = take(in, 4);
        entry.type =
            (uint8_t)take_choice(in, dump_descriptor_types, COUNT_OF(dump_descriptor_types));
        entry.is_absent = take(in, 1) == 0;
        in->is_bad |= selector % 8 != 7 || emu16_target_of(d->m) != EMU16_TARGET_WIN16 ||
                      cpu_get_descriptor(machine_cpu(d->m), selector).type != CPU_SEGMENT_UNUSED;
        if (!in->is_bad)
            cpu_set_descriptor(machine_cpu(d->m), selector, &entry);
    }
}

static void read_banks(dump *d, cursor *in)
{
    cpu *c = machine_cpu(d->m);
    for (unsigned bank = 0; bank < CPU_BANK_COUNT; bank++) {
        const emu16_address address = take(in, 4);
        in->is_bad |= !cpu_has_banks(c) || address % CPU_PAGE_SIZE != 0 ||
                      address > cpu_guest_memory_size(c) -
                                    (bank == CPU_HIGH_BANK ? SEGMENT_SIZE : CPU_BANK_SIZE);
        if (!in->is_bad)
            cpu_switch_bank(c, bank, address);
    }
}

static void read_data(dump *d, cursor *in)
{
    const emu16_address address = take(in, 4);
    const size_t size = (size_t)(in->end - in->at);
    in->is_bad |= address + size > cpu_guest_memory_size(machine_cpu(d->m));
    if (!in->is_bad)
        memcpy(cpu_poke(machine_cpu(d->m), address, (uint32_t)size), in->at, size);
}

static void read_segments(dump *d, cursor *in)
{
    while (has_more(in)) {
        emu16_segment segment = {
            .kind = take_choice(in, dump_segment_kinds, COUNT_OF(dump_segment_kinds))};
        segment.segment = (uint16_t)take(in, 2);
        segment.selectors = (uint16_t)take(in, 2);
        segment.address = take(in, 4);
        segment.size = take(in, 4);
        segment.owner = (uint16_t)take(in, 2);
        segment.flags = (uint16_t)take(in, 2);
        segment.locks = (uint8_t)take(in, 1);
        segment.discarded = take(in, 1) != 0;
        segment.has_local_heap = take(in, 1) != 0;
        snprintf(segment.owner_name, sizeof segment.owner_name, "%s", take_text(in, false));
        text_make_printable(segment.owner_name);
        in->is_bad |=
            d->segments.count == MAX_SEGMENTS ||
            (segment.kind != EMU16_SEGMENT_ALIAS &&
             (uint64_t)segment.address + segment.size > cpu_guest_memory_size(machine_cpu(d->m)));
        if (!ARRAY_PUSH(&d->segments, segment))
            d->failure = EMU16_NO_MEMORY;
        d->holdings.peak_selectors = d->holdings.selectors += segment.selectors;
        if (segment.kind != EMU16_SEGMENT_FREE && segment.kind != EMU16_SEGMENT_ALIAS)
            d->holdings.peak_bytes = d->holdings.bytes += segment.size;
    }
}

static void read_blocks(dump *d, cursor *in)
{
    block_list *kept = survey_kept_blocks(d->m);
    while (kept != NULL && has_more(in)) {
        emu16_block block = {.pointer = take(in, 4)};
        block.address = take(in, 4);
        block.size = take(in, 4);
        block.used = take(in, 1) != 0;
        kept = ARRAY_PUSH(kept, block) ? kept : NULL;
    }
    if (kept == NULL)
        d->failure = EMU16_NO_MEMORY;
}

static void read_damage(dump *d, cursor *in)
{
    const emu16_far place = take(in, 4);
    error_set(&d->damage, EMU16_DAMAGED, "%s", take_text(in, false));
    in->is_bad |= d->damage.message[0] == '\0';
    d->damage.fault.access = place;
}

static void read_module(dump *d, cursor *in)
{
    uint16_t selectors[MAX_SELECTORS];
    loaded_module place = {.name = take_text(in, false)};
    place.load_segment = (uint16_t)take(in, 2);
    place.data_segment = (uint16_t)take(in, 2);
    place.selector_count = (uint16_t)take(in, 2);
    place.selectors = emu16_target_of(d->m) == EMU16_TARGET_WIN16 ? selectors : NULL;
    in->is_bad |= place.selector_count > (place.selectors != NULL ? MAX_SELECTORS : 0);
    for (uint16_t i = 0; i < place.selector_count && !in->is_bad; i++)
        selectors[i] = (uint16_t)take(in, 2);
    /* In version 1 the symbols are always a map's text, which ends in a NUL. */
    const bool has_size = d->version > 1;
    machine_program program = {.path = place.name, .is_off_host = true, .symbols.path = place.name};
    program.symbols.size = has_size ? take(in, 4) : strnlen(in->at, (size_t)(in->end - in->at));
    program.symbols.bytes = take_bytes(in, program.symbols.size + !has_size);
    if (in->is_bad || program.symbols.size == 0)
        return;

    uint32_t id;
    d->failure = modules_add(d->m, &program, place, &id);
    /* The sources' names may have come from object files, which may be gone. */
    symbol_table *table = d->failure == EMU16_OK ? module_at(d->m, 0)->symbols : NULL;
    for (size_t i = 0; table != NULL && i < table->files.count && has_more(in); i++)
        table->files.items[i] = take_text(in, false);
}

static const struct {
    const char *tag;
    void (*read)(dump *d, cursor *in);
} readers[] = {{"NOTE", read_note},        {"BACK", read_backtrace}, {"NAME", read_name},
               {"DESC", read_descriptors}, {"DATA", read_data},      {"SEGS", read_segments},
               {"HARM", read_damage},      {"MODU", read_module},    {"BLKS", read_blocks},
               {"SLOT", read_slots},       {"BANK", read_banks}};

/* Gives the tag, or NULL if the file ends first. */
static const char *take_section(cursor *file, cursor *section)
{
    const char *tag = take_bytes(file, DUMP_TAG_SIZE);
    const uint32_t size = take(file, 4);
    char *start = take_bytes(file, size);
    if (start == NULL)
        return NULL;
    *section = (cursor){start, start + size, false};
    return tag;
}

static emu16_status read_sections(dump *d, const char *path, cursor *file)
{
    emu16 *m = d->m;
    cursor section;
    for (const char *tag; (tag = take_section(file, &section)) != NULL;) {
        if (memcmp(tag, "END ", DUMP_TAG_SIZE) == 0)
            return EMU16_OK;
        for (size_t i = 0; i < COUNT_OF(readers); i++) {
            if (memcmp(tag, readers[i].tag, DUMP_TAG_SIZE) != 0)
                continue;
            readers[i].read(d, &section);
            if (d->failure == EMU16_NO_MEMORY)
                return error_no_memory(machine_error(m));
            if (d->failure != EMU16_OK || section.is_bad)
                return machine_fail(m, EMU16_BAD_FILE, "%s is damaged: its %s section is wrong%s%s",
                                    path, readers[i].tag, d->failure != EMU16_OK ? ": " : "",
                                    d->failure != EMU16_OK ? emu16_last_error(m)->message : "");
        }
    }
    return machine_fail(m, EMU16_BAD_FILE, "%s is cut short", path);
}

/* Reads up to the end of the first section, which says what machine to make. */
static emu16_status read_head(const char *path, cursor *file, emu16_options *options,
                              emu16_registers *r, emu16_error *error)
{
    const char *magic = take_bytes(file, DUMP_MAGIC_SIZE);
    if (magic == NULL || memcmp(magic, DUMP_MAGIC, DUMP_MAGIC_SIZE) != 0)
        return error_set(error, EMU16_BAD_FILE, "%s is not a dump", path);
    const uint32_t version = take(file, 4);
    if (version > DUMP_VERSION)
        return error_set(error, EMU16_BAD_FILE,
                         "%s is a dump of version %u, and this emu16 reads up to version %u", path,
                         version, DUMP_VERSION);
    cursor in;
    const char *tag = take_section(file, &in);
    if (tag == NULL)
        return error_set(error, EMU16_BAD_FILE, "%s is cut short", path);
    options->target = take_choice(&in, dump_targets, COUNT_OF(dump_targets));
    options->model = (char)take(&in, 1);
    uint16_t *registers[] = DUMP_REGISTERS(r);
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        *registers[i] = (uint16_t)take(&in, 2);
    if (version == 0 || memcmp(tag, "MACH", DUMP_TAG_SIZE) != 0 || in.is_bad ||
        options->model == 0 || strchr("smclh", options->model) == NULL)
        return error_set(error, EMU16_BAD_FILE, "%s is damaged: its header is wrong", path);
    return EMU16_OK;
}

emu16 *dump_open(const char *path, const struct heap_kind *const *heaps, emu16_error *error)
{
    char *bytes = NULL;
    size_t size = 0;
    if (file_read(path, MAX_DUMP_SIZE, &bytes, &size, error) != EMU16_OK)
        return NULL;
    cursor file = {bytes, bytes + size, false};
    emu16_options options = {.memory_kib = CPU_GUEST_MEMORY_SIZE >> 10, /* room for any dump */
                             .ems_kib = EMU16_MAX_EMS_KIB,
                             .xms_kib = EMU16_MAX_XMS_KIB};
    emu16_registers registers = {0};
    emu16 *m = read_head(path, &file, &options, &registers, error) == EMU16_OK
                   ? machine_create(&dump_system, heaps, &options, error)
                   : NULL;
    if (m == NULL) {
        free(bytes);
        return NULL;
    }
    dump *d = machine_system_state(m);
    d->m = m;
    d->file = bytes;
    d->version = load32(bytes + DUMP_MAGIC_SIZE);
    d->note = "";
    if (read_sections(d, path, &file) != EMU16_OK)
        return machine_give_up(m, error);
    emu16_set_registers(m, &registers);
    if (d->frame_count == 0)
        d->frames[d->frame_count++] = emu16_make_far(registers.cs, registers.ip);
    machine_freeze(m, d->frames, d->slots, d->frame_count);
    return m;
}

const char *emu16_dump_note(const emu16 *m)
{
    return machine_system_of(m) == &dump_system ? ((const dump *)machine_system_state(m))->note
                                                : NULL;
}
