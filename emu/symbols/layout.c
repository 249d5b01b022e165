#include "symbols/layout.h"

#include <string.h>

#include "decode/opcodes.h"
#include "image/mz.h"
#include "image/ne.h"

/* Microsoft's, Zortech's and Open Watcom's start-up code keep at least this much of DGROUP free. */
#define NULL_ZONE_SIZE 0x20U

static bool add_segment(symbol_table *table, const char *name, uint32_t start, uint32_t end,
                        bool is_code)
{
    return end <= start ||
           ARRAY_PUSH(&table->segments, (symbol_segment){name, start, end - start, is_code, false});
}

static bool note_ne(symbol_table *table, const symbol_file *program, bool wants_segments)
{
    ne_file file;
    if (ne_open(&file, "", (ne_span){(const uint8_t *)program->bytes, program->size}, NULL) !=
        EMU16_OK)
        return true;
    for (uint16_t number = 1; number <= file.segment_count; number++) {
        const ne_segment segment = ne_segment_at(&file, number);
        const uint32_t start = emu16_make_far(number, 0);
        const bool is_code = !(segment.flags & NE_SEGMENT_DATA);
        const symbol_code code = {segment.data.bytes, start, (uint32_t)segment.data.size};
        if ((is_code && !ARRAY_PUSH(&table->code, code)) ||
            (wants_segments && !add_segment(table, "", start, start + segment.size, is_code)))
            return false;
    }
    if (wants_segments) {
        table->has_dgroup = file.data_segment != 0;
        table->dgroup = file.data_segment;
    }
    return true;
}

bool layout_note_program(symbol_table *table, const symbol_file *program, bool wants_segments)
{
    mz_image image;
    if (program->bytes == NULL)
        return true;
    if (table->is_segmented)
        return note_ne(table, program, wants_segments);
    symbol_code code = {(const uint8_t *)program->bytes, COM_START,
                        smaller((uint32_t)program->size, COM_SIZE_LIMIT)};
    if (mz_try_read(program->bytes, program->size, &image))
        code = (symbol_code){image.bytes, 0, image.size};
    return ARRAY_PUSH(&table->code, code);
}

void layout_mark_ne_code(symbol_table *table)
{
    for (size_t i = 0; table->is_segmented && i < table->symbols.count; i++) {
        symbol_entry *symbol = &table->symbols.items[i];
        const symbol_segment *segment = symbols_segment_at(table, symbol->position);
        if (symbol->name == NULL && segment != NULL && !table->has_statics)
            symbol->is_code = segment->is_code;
    }
}

/* ---- Segments ---- */

/* Each run-time library keeps one of these names in DGROUP. Otherwise DOSSEG has put it last. */
static void find_dgroup(symbol_table *table)
{
    static const char *const residents[] = {"__nullarea", "__psp", "PrefixSeg", "_edata"};
    const symbol_entry *found = NULL;
    for (size_t i = 0; i < COUNT_OF(residents) && (found == NULL || found->is_absolute); i++)
        found = symbols_find(table, residents[i]);
    for (size_t i = table->symbols.count; i-- > 0 && (found == NULL || found->is_absolute);)
        found = !table->symbols.items[i].is_code ? &table->symbols.items[i] : NULL;
    table->has_dgroup = found != NULL && !found->is_absolute;
    table->dgroup = table->has_dgroup ? emu16_segment_of(found->address) : 0;
}

/* Of the unused bytes at DGROUP's start, where a null near pointer leads; 0 if there are none. */
static uint32_t null_zone_size(const symbol_table *table, uint32_t dgroup)
{
    if (dgroup == 0 ||
        (symbols_find(table, "__nullarea") == NULL && symbols_find(table, "__acrtused") == NULL))
        return 0;
    /* Microsoft's compilers name __acrtused whatever start-up code is linked. */
    for (size_t i = 0; i < table->symbols.count; i++) {
        const symbol_entry *symbol = &table->symbols.items[i];
        if (symbol->position - dgroup < NULL_ZONE_SIZE && symbol->size != 0)
            return 0;
    }
    return NULL_ZONE_SIZE;
}

/* The last variable may have no size, so the data goes on to the stack, or as far as the file. */
static uint32_t end_of_data(const symbol_table *table, const symbol_file *program,
                            uint32_t last_end)
{
    mz_image image;
    if (mz_try_read(program->bytes, program->size, &image)) {
        const uint32_t stack = emu16_segment_of(image.stack) * 16U;
        return stack >= last_end - 1 ? larger(stack, last_end) : larger(last_end, image.size);
    }
    const symbol_code *code = table->code.count > 0 ? table->code.items : NULL;
    return code != NULL ? larger(last_end, code->start + code->size) : last_end;
}

static bool add_data(symbol_table *table, uint32_t start, uint32_t end)
{
    const uint32_t dgroup = table->dgroup * 16U;
    if (!table->has_dgroup || dgroup < start || dgroup >= end)
        return add_segment(table, "", start, end, false);
    const uint32_t zone_end = smaller(end, dgroup + null_zone_size(table, dgroup));
    return add_segment(table, "", start, dgroup, false) &&
           add_segment(table, "NULL", dgroup, zone_end, false) &&
           add_segment(table, "", zone_end, end, false);
}

/* A segment for each run of functions, and of variables. */
bool layout_infer_segments(symbol_table *table, const symbol_file *program)
{
    if (table->is_segmented)
        return true;
    find_dgroup(table);
    const symbol_entry *watcom_entry = symbols_find(table, "_cstart_");
    if (watcom_entry != NULL) {
        table->has_entry = true;
        table->entry = watcom_entry->address;
    }
    const symbol_entry *last = NULL;
    uint32_t start = 0;
    uint32_t last_end = 0;
    for (size_t i = 0; i < table->symbols.count && !table->symbols.items[i].is_absolute; i++) {
        const symbol_entry *symbol = &table->symbols.items[i];
        if (last != NULL && symbol->is_code != last->is_code && symbol->position > last->position) {
            /* Data before the first variable's name is still data. */
            const uint32_t frame = emu16_segment_of(symbol->address) * 16U;
            const uint32_t end = last->is_code && frame >= last_end ? frame : symbol->position;
            if (!(last->is_code ? add_segment(table, "", start, end, true)
                                : add_data(table, start, end)))
                return false;
            start = end;
        }
        last = symbol;
        last_end = symbol->position + larger(symbol->size, 1);
    }
    if (last == NULL)
        return true;
    const uint32_t end = end_of_data(table, program, last_end);
    return last->is_code ? add_segment(table, "", start, end, true) : add_data(table, start, end);
}

/* ---- The memory model ---- */

typedef enum distance {
    UNKNOWN,
    NEAR,
    FAR
} distance;

static bool are_aliases(const symbol_table *table, const char *one, const char *other)
{
    const symbol_entry *a = symbols_find(table, one);
    const symbol_entry *b = symbols_find(table, other);
    return a != NULL && b != NULL && a->position == b->position;
}

static distance distance_of_code(const symbol_table *table)
{
    if (symbols_find(table, "_small_code_") != NULL)
        return NEAR;
    if (symbols_find(table, "_big_code_") != NULL)
        return FAR;
    const symbol_entry *start = symbols_find(table, "main");
    start = start != NULL ? start : symbols_find(table, "WinMain");
    const symbol_segment *code = start != NULL ? symbols_segment_at(table, start->position) : NULL;
    if (code == NULL)
        return UNKNOWN;
    const uint8_t *last = symbols_code_at(table, start->position + start->size - 1).bytes;
    if (start->size != 0 && last != NULL && (*last == OPCODE_RET || *last == OPCODE_RETF))
        return *last == OPCODE_RET ? NEAR : FAR;
    /* Without a map, segments have no names; but near code shares the first with the start-up. */
    if (code->name[0] == '\0' && !table->is_segmented)
        return emu16_segment_of(start->address) == 0 ? NEAR : FAR;
    return strcasecmp(code->name, "_TEXT") == 0 ? NEAR : FAR;
}

static distance distance_of_most_pointers(const symbol_table *table)
{
    int64_t lead_of_far = 0;
    for (size_t i = 0; i < table->types.count; i++) {
        const symbol_type *type = table->types.items[i];
        if (type->kind == TYPE_POINTER && type_resolve(type->target)->kind != TYPE_FUNCTION)
            lead_of_far += type->size > 2 ? 1 : -1;
    }
    return lead_of_far == 0 ? UNKNOWN : lead_of_far > 0 ? FAR : NEAR;
}

static distance distance_of_data(const symbol_table *table)
{
    if (are_aliases(table, "malloc", "_fmalloc"))
        return FAR;
    if (are_aliases(table, "malloc", "_nmalloc"))
        return NEAR;
    const bool is_borland = symbols_find(table, "DGROUP@") != NULL && !table->is_segmented;
    /* Microsoft's and Turbo C 1's start-up code keep environ just after argv. */
    const symbol_entry *argv = symbols_find(table, "___argv");
    const symbol_entry *environment = symbols_find(table, "_environ");
    const uint32_t pointer_size = argv != NULL && environment != NULL &&
                                          (is_borland || symbols_find(table, "__acrtused") != NULL)
                                      ? environment->position - argv->position
                                      : 0;
    if (pointer_size == 2 || pointer_size == 4)
        return pointer_size == 2 ? NEAR : FAR;
    /* Borland's later start-up code asks for the near heap's size only if there is one. */
    if (is_borland)
        return symbols_find(table, "__heaplen") != NULL ? NEAR : FAR;
    return distance_of_most_pointers(table);
}

char layout_find_model(const symbol_table *table)
{
    for (const char *letter = "smclh"; *letter != '\0'; letter++) {
        char marker[] = "emu16_model_?";
        marker[sizeof marker - 2] = *letter;
        if (symbols_find(table, marker) != NULL)
            return *letter;
    }
    const distance code = distance_of_code(table);
    distance data = distance_of_data(table);
    /* With neither malloc nor a pointer in Open Watcom's symbols, small and large are likeliest. */
    if (data == UNKNOWN && table->has_statics && !table->is_from_map)
        data = code;
    if (table->model != 0 || code == UNKNOWN || data == UNKNOWN)
        return table->model;
    return "scml"[(code == FAR) * 2 + (data == FAR)];
}
