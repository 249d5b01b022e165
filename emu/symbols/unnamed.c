#include "symbols/unnamed.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number_map.h"
#include "base/sorted.h"
#include "decode/decode.h"
#include "decode/opcodes.h"

#define INT_EXIT 0x20
/* An x87 emulator's interrupts replace an instruction's first two bytes. */
#define INT_FIRST_X87 0x34
#define INT_X87_WITH_SEGMENT 0x3C
#define FAR_TRANSFER_SIZE 5U

/* Code that starts at a name or a call's target, or follows another stretch. */
typedef struct stretch {
    uint32_t position;
    uint32_t sure_size;  /* how much of it has been followed */
    symbol_entry symbol; /* with no name if the table has one for it */
} stretch;

struct code_survey {
    ARRAY(stretch) stretches;
};

typedef enum survey_pass {
    FINDING_FUNCTIONS,
    FINDING_ENDS
} survey_pass;

typedef struct surveyor {
    symbol_table *table;
    decoder *decoder;
    number_map starts; /* of functions, by position */
    number_map seen;   /* a bit for each instruction, by the pass and the position / 32 */
    survey_pass pass;
    ARRAY(emu16_far) functions, branches;
    bool has_failed;
} surveyor;

/* The code from `position` to the end of its segment, if that is a code segment. */
static symbol_code code_from(const symbol_table *table, uint32_t position)
{
    const symbol_segment *segment = symbols_segment_at(table, position);
    symbol_code code = symbols_code_at(table, position);
    code.size = segment != NULL && segment->is_code
                    ? smaller(code.size, segment->position + segment->size - position)
                    : 0;
    return code;
}

static bool is_code_at(const symbol_table *table, uint32_t position)
{
    return code_from(table, position).size > 0;
}

/* Any x87 opcode gives the right length for the operand. */
static uint8_t emulated_x87_size(decoder *d, symbol_code code)
{
    const uint32_t skipped = code.bytes[1] == INT_X87_WITH_SEGMENT ? 2 : 1;
    uint8_t bytes[MAX_INSTRUCTION_SIZE];
    const uint32_t size = smaller(sizeof bytes, code.size - skipped);
    memcpy(bytes, code.bytes + skipped, size);
    bytes[0] = OPCODE_X87;
    return (uint8_t)(skipped + larger(1, decode_length(d, bytes, size)));
}

static instruction decode_at(const surveyor *s, emu16_far address, symbol_code code)
{
    const uint32_t vector = code.size > 3 && code.bytes[0] == OPCODE_INT ? code.bytes[1] : 0;
    if (vector >= INT_FIRST_X87 && vector <= INT_X87_WITH_SEGMENT)
        return (instruction){.address = address, .size = emulated_x87_size(s->decoder, code)};
    /* Only a jump's operands matter, and decoding them takes ten times as long. */
    const unsigned length =
        decode_length(s->decoder, code.bytes, smaller(code.size, MAX_INSTRUCTION_SIZE));
    if (length != 0 && timing_of(code.bytes, length, false).flow == FLOW_NEXT)
        return (instruction){.address = address, .size = (uint8_t)length};
    instruction found = decode_instruction(s->decoder, address, code.bytes, code.size);
    found.timing.flow = vector == INT_EXIT ? FLOW_FAR_RETURN : found.timing.flow;
    return found;
}

static void note_function(surveyor *s, emu16_far address)
{
    const uint32_t position = symbols_position(s->table, address);
    if (is_code_at(s->table, position) && number_map_get(&s->starts, position) == 0)
        s->has_failed |=
            !number_map_put(&s->starts, position, 1) || !ARRAY_PUSH(&s->functions, address);
}

static bool is_first_visit(surveyor *s, uint32_t position)
{
    const uint64_t key = (uint64_t)s->pass << 32 | position / 32;
    const uint32_t before = number_map_get(&s->seen, key);
    const uint32_t after = before | 1U << position % 32;
    s->has_failed |= after != before && !number_map_put(&s->seen, key, after);
    return after != before;
}

/*
 * Follows the code that lies from `entry` up to `limit`, and gives the position where it ends.
 * `*is_whole` is false if an indirect jump or an invalid opcode may hide more of it.
 */
static uint32_t follow(surveyor *s, emu16_far entry, uint32_t limit, bool *is_whole)
{
    const uint32_t start = symbols_position(s->table, entry);
    const symbol_code code = code_from(s->table, start);
    uint32_t end = start;
    *is_whole = true;
    s->branches.count = 0;
    s->has_failed |= !ARRAY_PUSH(&s->branches, entry);
    while (s->branches.count > 0 && !s->has_failed) {
        const emu16_far at = s->branches.items[--s->branches.count];
        const uint32_t position = symbols_position(s->table, at);
        if (position < start || position >= limit || position - start >= code.size ||
            !is_first_visit(s, position))
            continue;
        const instruction found = decode_at(s, at,
                                            (symbol_code){code.bytes + (position - start), position,
                                                          code.size - (position - start)});
        const control_flow flow = found.timing.flow;
        end = larger(end, position + found.size);
        /* In an NE file, a far target is only a link in a chain of relocations. */
        const bool has_target =
            (found.target != 0 || flow == FLOW_JUMP || found.timing.opcode == OPCODE_CALL) &&
            !(s->table->is_segmented && found.size >= FAR_TRANSFER_SIZE);
        *is_whole &= flow != FLOW_INDIRECT_JUMP && flow != FLOW_INVALID;
        if (has_target && flow_is_call(flow) && s->pass == FINDING_FUNCTIONS &&
            found.target != instruction_end(&found))
            note_function(s, found.target);
        else if (has_target && !flow_is_call(flow))
            s->has_failed |= !ARRAY_PUSH(&s->branches, found.target);
        if (flow_goes_on(flow))
            s->has_failed |= !ARRAY_PUSH(&s->branches, instruction_end(&found));
    }
    return smaller(end, limit);
}

static void add_stretch(surveyor *s, emu16_far address, uint32_t sure_size, bool is_named)
{
    const uint32_t position = symbols_position(s->table, address);
    stretch made = {position,
                    sure_size,
                    {.address = address,
                     .position = position,
                     .type = &type_unknown,
                     .convention = EMU16_CDECL,
                     .is_code = true,
                     .is_static = true}};
    if (!is_named) {
        char name[16];
        const int length = snprintf(name, sizeof name, "sub_%05X", position);
        made.symbol.name = made.symbol.link_name = symbols_keep(s->table, name, (size_t)length);
        s->has_failed |= made.symbol.name == NULL;
    }
    s->has_failed |= !ARRAY_PUSH(&s->table->survey->stretches, made);
}

/* Skips padding; or after a jump through a table, all up to the usual start of a function. */
static uint32_t next_start(const symbol_table *table, uint32_t end, uint32_t limit, bool is_whole)
{
    static const uint8_t prologue[] = {0x55, 0x8B, 0xEC}; /* push bp; mov bp,sp */
    symbol_code rest = symbols_code_at(table, end);
    rest.size = smaller(rest.size, limit - end);
    const uint8_t *at = rest.bytes;
    if (rest.size > 0 && !is_whole)
        at = memmem(rest.bytes, rest.size, prologue, sizeof prologue);
    for (; at != NULL && at < rest.bytes + rest.size; at++) {
        if (*at != 0 && *at != OPCODE_NOP)
            return end + (uint32_t)(at - rest.bytes);
    }
    return limit;
}

/* Divides the code from one function's start to the next one's. */
static void divide(surveyor *s, emu16_far address, uint32_t limit)
{
    for (uint32_t position = symbols_position(s->table, address);
         position < limit && !s->has_failed;) {
        const symbol_entry *named = symbols_at(s->table, position);
        const bool is_inside = named != NULL && named->size != 0;
        if (is_inside && named->position != position && named->position + named->size >= limit)
            return;
        bool is_whole = true;
        const uint32_t end = is_inside ? smaller(limit, named->position + named->size)
                                       : larger(position + 1, follow(s, address, limit, &is_whole));
        const uint32_t next = next_start(s->table, end, limit, is_whole);
        add_stretch(s, address, (is_whole ? next : end) - position,
                    named != NULL && (is_inside || named->position == position));
        /* A segment that has no name of its own may be longer than an offset can reach. */
        const uint32_t offset = emu16_offset_of(address) + next - position;
        address = offset <= UINT16_MAX || s->table->is_segmented
                      ? emu16_far_add(address, (int32_t)(next - position))
                      : emu16_make_far((uint16_t)(next >> 4), next & 0xF);
        position = next;
    }
}

typedef struct start {
    uint32_t position;
    emu16_far address;
} start;

static void divide_all(surveyor *s)
{
    const size_t count = s->functions.count;
    start *starts = calloc(count + 1, sizeof *starts);
    for (size_t i = 0; starts != NULL && i < count; i++)
        starts[i] =
            (start){symbols_position(s->table, s->functions.items[i]), s->functions.items[i]};
    s->has_failed |= starts == NULL || !sorted_sort(SORTED(starts, count, position));
    for (size_t i = 0; i < count && !s->has_failed; i++) {
        const symbol_segment *segment = symbols_segment_at(s->table, starts[i].position);
        divide(s, starts[i].address,
               smaller(segment->position + segment->size,
                       i + 1 < count ? starts[i + 1].position : UINT32_MAX));
    }
    free(starts);
}

/* Without memory, there are no stretches and every name is a guess. */
static void survey(symbol_table *table)
{
    table->survey = calloc(1, sizeof *table->survey);
    surveyor s = {.table = table, .decoder = decoder_create(), .pass = FINDING_FUNCTIONS};
    s.has_failed = table->survey == NULL || s.decoder == NULL;
    for (size_t i = 0; i < table->symbols.count; i++) {
        if (!table->symbols.items[i].is_absolute)
            note_function(&s, table->symbols.items[i].address);
    }
    if (table->has_entry)
        note_function(&s, table->entry);
    bool is_whole;
    for (size_t i = 0; i < s.functions.count && !s.has_failed; i++)
        follow(&s, s.functions.items[i], UINT32_MAX, &is_whole);
    s.pass = FINDING_ENDS;
    divide_all(&s);
    if (s.has_failed && table->survey != NULL)
        table->survey->stretches.count = 0;
    decoder_destroy(s.decoder);
    free(s.starts.entries);
    free(s.seen.entries);
    free(s.functions.items);
    free(s.branches.items);
}

const symbol_entry *unnamed_symbol_at(symbol_table *table, uint32_t position, bool *is_guess)
{
    const symbol_entry *named = symbols_at(table, position);
    *is_guess = false;
    if ((table->has_statics && !table->omits_statics) || !is_code_at(table, position) ||
        (named != NULL && (named->size != 0 || named->position == position)))
        return named;
    if (table->survey == NULL)
        survey(table);
    const size_t count =
        table->survey == NULL
            ? 0
            : SORTED_COUNT_BELOW(table->survey->stretches.items, table->survey->stretches.count,
                                 position, position + UINT64_C(1));
    const stretch *found = count > 0 ? &table->survey->stretches.items[count - 1] : NULL;
    if (found == NULL || found->position < symbols_segment_at(table, position)->position) {
        *is_guess = named != NULL;
        return named;
    }
    if (found->symbol.name != NULL)
        return &found->symbol;
    *is_guess = named != NULL && position - found->position >= found->sure_size;
    return named;
}

void unnamed_free(code_survey *survey)
{
    if (survey != NULL)
        free(survey->stretches.items);
    free(survey);
}
