/*
 * A linker's table gives away another build in three ways: by the entry point, by where its
 * segments end, and by calls in the code that all miss their functions by the same distance. Debug
 * information has no segments, but its functions must end where the code's do.
 */
#include "symbols/verify.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "decode/opcodes.h"
#include "image/mz.h"
#include "image/ne.h"

/* Functions that move farther than this also move the ends of segments. */
#define MAX_SHIFT 2048
/* Fewer functions than this may be the same distance from calls by chance. */
#define LEAST_SHIFTED 8U
#define RECORD_SIZE 128U /* of CP/M and XMODEM */
#define LZEXE_MARK 0x1CU
#define PKLITE_MARK 0x1EU

/* The first offset from `from` on that holds `byte`, or `end`. */
static uint32_t next_with(const uint8_t *bytes, uint8_t byte, uint32_t from, uint32_t end)
{
    const uint8_t *found = from < end ? memchr(bytes + from, byte, end - from) : NULL;
    return found != NULL ? (uint32_t)(found - bytes) : end;
}

/* Any bytes that look like a call count, since chance ones seldom hit a function. */
static void mark_call_targets(const symbol_table *table, symbol_code image, uint8_t opcode,
                              uint8_t *is_called)
{
    const uint32_t end = excess(image.size, 4);
    for (uint32_t i = 0; (i = next_with(image.bytes, opcode, i, end)) < end; i++) {
        const uint8_t *operand = image.bytes + i + 1;
        const uint32_t target = opcode == OPCODE_CALL
                                    ? i + 3 + (uint32_t)(int16_t)load16(operand)
                                    : symbols_position(table, load32(operand)) - image.start;
        if (target < image.size)
            is_called[target] = true;
    }
}

/* A function's offset in the image. A variable, or a second name, gives one beyond the image. */
static uint32_t function_offset(const symbol_table *table, size_t index, symbol_code image)
{
    const symbol_entry *symbol = &table->symbols.items[index];
    const bool is_alias =
        index + 1 < table->symbols.count && symbol[1].position == symbol->position;
    return symbol->is_code && !is_alias ? symbol->position - image.start : UINT32_MAX;
}

/*
 * True if most of the named functions are never called, and many of those lie at one and the same
 * distance from a place that is.
 */
static bool has_shifted(const symbol_table *table, symbol_code image)
{
    uint8_t *is_called = calloc((size_t)image.size + 1, 1);
    if (is_called == NULL)
        return false;
    mark_call_targets(table, image, OPCODE_CALL, is_called);
    if (!table->is_segmented)
        mark_call_targets(table, image, OPCODE_CALL_FAR, is_called);
    uint32_t called = 0;
    uint32_t uncalled = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        const uint32_t offset = function_offset(table, i, image);
        if (offset < image.size)
            ++*(is_called[offset] ? &called : &uncalled);
    }
    uint32_t by_shift[2 * MAX_SHIFT] = {0};
    uint32_t most = 0;
    for (size_t i = 0; uncalled > called && i < table->symbols.count; i++) {
        const uint32_t offset = function_offset(table, i, image);
        if (offset >= image.size || is_called[offset])
            continue;
        const uint32_t end = smaller(offset + MAX_SHIFT, image.size);
        for (uint32_t at = excess(offset, MAX_SHIFT);
             (at = next_with(is_called, true, at, end)) < end; at++)
            most = larger(most, ++by_shift[at + MAX_SHIFT - offset]);
    }
    free(is_called);
    return most >= LEAST_SHIFTED && most > called && most >= uncalled / 3;
}

/* Where the last of the segments from `start` up to `limit` ends, or `start` if there is none. */
static uint32_t end_between(const symbol_table *table, uint32_t start, uint64_t limit)
{
    uint32_t end = start;
    for (size_t i = 0; i < table->segments.count; i++) {
        const symbol_segment *segment = &table->segments.items[i];
        if (segment->position >= start && segment->position < limit)
            end = larger(end, segment->position + segment->size);
    }
    return end;
}

static bool has_other_entry(const symbol_table *table, emu16_far entry)
{
    return table->has_entry &&
           symbols_position(table, table->entry) != symbols_position(table, entry);
}

/* A linker may leave out uninitialised data, and a copy may be padded to whole records. */
static bool matches_com(const symbol_table *table, const uint8_t *bytes, uint32_t size)
{
    const uint32_t slack = size % RECORD_SIZE == 0 ? RECORD_SIZE : 0;
    return !has_other_entry(table, COM_START) &&
           COM_START + size <= end_between(table, 0, UINT32_MAX) + slack &&
           !has_shifted(table, (symbol_code){bytes, COM_START, size});
}

/* EXEPACK signs its header just before the entry point, and the others theirs in the EXE header. */
static bool is_packed(const uint8_t *bytes, size_t size, const mz_image *image)
{
    const uint32_t entry = emu16_segment_of(image->entry) * 16U + emu16_offset_of(image->entry);
    return (entry >= 2 && entry <= image->size && memcmp(image->bytes + entry - 2, "RB", 2) == 0) ||
           (size >= PKLITE_MARK + strlen("PKLITE") &&
            (memcmp(bytes + LZEXE_MARK, "LZ", 2) == 0 ||
             memcmp(bytes + PKLITE_MARK, "PKLITE", 6) == 0));
}

/* SS is the stack's own segment or its group's. Tools such as EXEMOD change only SP. */
static bool has_other_stack(const symbol_table *table, emu16_far stack)
{
    const uint32_t base = emu16_segment_of(stack) * 16U;
    bool has_stack = false;
    for (size_t i = 0; i < table->segments.count; i++) {
        const symbol_segment *segment = &table->segments.items[i];
        has_stack |= segment->is_stack;
        if (segment->is_stack &&
            (segment->position - base < 16 ||
             segment->position + segment->size - (base + emu16_offset_of(stack)) < 2))
            return false;
    }
    return has_stack && stack != 0;
}

/* A function ends in a return, a jump, or a call that does not come back. */
static bool ends_in_transfer(const symbol_table *table, uint32_t position, uint32_t size)
{
    /* Their opcodes, by the instruction's length. */
    static const char *const opcodes[] = {"", "\xC3\xCB\xCF", "\xEB", "\xC2\xCA\xE8\xE9",
                                          "", "\x9A\xEA"};
    for (uint32_t length = 1; length < COUNT_OF(opcodes) && length <= size; length++) {
        const symbol_code last = symbols_code_at(table, position + size - length);
        if (last.size >= length && last.bytes[0] != 0 &&
            strchr(opcodes[length], last.bytes[0]) != NULL)
            return true;
    }
    return false;
}

/* Microsoft's optimiser counts the NOP that pads a function to a whole word. */
static bool ends_well(const symbol_table *table, const symbol_entry *function)
{
    const symbol_code last = symbols_code_at(table, function->position + function->size - 1);
    return ends_in_transfer(table, function->position, function->size) ||
           (last.size > 0 && last.bytes[0] == OPCODE_NOP &&
            ends_in_transfer(table, function->position, function->size - 1));
}

/* A change moves all that follows it. One function alone may end otherwise, as in a jump table. */
static bool has_other_ends(const symbol_table *table)
{
    size_t count = 0;
    size_t wrong = 0;
    size_t wrong_at_end = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        const symbol_entry *symbol = &table->symbols.items[i];
        if (!symbol->is_code || symbol->size == 0)
            continue;
        const bool is_wrong = !ends_well(table, symbol);
        count++;
        wrong += is_wrong;
        wrong_at_end = is_wrong ? wrong_at_end + 1 : 0;
    }
    return wrong_at_end > 2 || 2 * wrong > count;
}

/* The start-up code loads DGROUP, so one relocation at least is for that. */
static bool has_other_dgroup(const symbol_table *table, const mz_image *image)
{
    for (uint16_t i = 0; i < image->relocation_count; i++) {
        const uint32_t site = symbols_position(table, mz_relocation(image, i));
        if (site + 2 <= image->size && load16(image->bytes + site) == table->dgroup)
            return false;
    }
    return image->relocation_count > 0 && table->dgroup != 0;
}

static symbols_verdict verify_mz(const symbol_table *table, const uint8_t *bytes, size_t size)
{
    mz_image image;
    if (!mz_try_read(bytes, size, &image))
        return SYMBOLS_STALE;
    const bool has_moved = has_other_entry(table, image.entry);
    if ((has_moved || !table->has_entry) && is_packed(bytes, size, &image))
        return SYMBOLS_PACKED;
    const bool is_stale = has_moved || has_other_stack(table, image.stack) ||
                          has_other_ends(table) ||
                          (!table->is_from_map && has_other_dgroup(table, &image)) ||
                          has_shifted(table, (symbol_code){image.bytes, 0, image.size});
    return is_stale ? SYMBOLS_STALE : SYMBOLS_MATCH;
}

/* A code segment is as long as its contents, but for padding to a whole word. */
static bool matches_ne(const symbol_table *table, const uint8_t *bytes, size_t size)
{
    ne_file file;
    if (ne_open(&file, "", (ne_span){bytes, size}, NULL) != EMU16_OK ||
        (file.code_segment != 0 &&
         has_other_entry(table, emu16_make_far(file.code_segment, file.ip))))
        return false;
    for (uint16_t number = 1; number <= file.segment_count; number++) {
        const ne_segment segment = ne_segment_at(&file, number);
        const uint32_t start = emu16_make_far(number, 0);
        const uint32_t length = end_between(table, start, start + UINT64_C(0x10000)) - start;
        const symbol_code image = {segment.data.bytes, start, (uint32_t)segment.data.size};
        if (length != 0 && !(segment.flags & NE_SEGMENT_DATA) &&
            (length > segment.size || segment.size - length > 1 || has_shifted(table, image)))
            return false;
    }
    const uint32_t past_last = emu16_make_far((uint16_t)(file.segment_count + 1), 0);
    return end_between(table, past_last, UINT32_MAX) == past_last;
}

symbols_verdict symbols_verify(const symbol_table *table, const uint8_t *bytes, size_t size)
{
    if (table->is_cut)
        return SYMBOLS_CUT;
    if (!table->is_segmented && mz_is_exe(bytes, size))
        return verify_mz(table, bytes, size);
    const bool matches = table->is_segmented ? matches_ne(table, bytes, size)
                                             : matches_com(table, bytes, (uint32_t)size);
    return matches && !has_other_ends(table) ? SYMBOLS_MATCH : SYMBOLS_STALE;
}
