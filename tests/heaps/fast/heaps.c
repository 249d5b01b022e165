#include "heaps.h"

#include "support/support.h"

#include <stdio.h>

emu16 *start_machine(emu16_options options)
{
    emu16_error error;
    emu16 *m = emu16_create_fixture(&options, &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    return m;
}

uint16_t data_segment_of(emu16 *m)
{
    return emu16_segment_of(symbol_address(m, "heap16_near_arena"));
}

static emu16_result call(emu16 *m, family f, const char *name, emu16_argument first,
                         emu16_argument second)
{
    static const char *const prefixes[] = {[NEAR] = "_n", [FAR] = "_f"};
    char full_name[32];
    if (f != PLAIN) {
        snprintf(full_name, sizeof full_name, "%s%s", prefixes[f], name + (*name == '_'));
        name = full_name;
    }
    emu16_result result = emu16_assert_returns(emu16_call(m, name, first, second));
    if (f == NEAR)
        result.pointer = result.u16 == 0 ? 0 : emu16_make_far(data_segment_of(m), result.u16);
    if (f == FAR)
        result.pointer = result.u32;
    return result;
}

emu16_result heap_call(emu16 *m, family f, const char *name, emu16_far block, uint16_t size)
{
    emu16_argument pointer = f == PLAIN  ? EMU16_PTR(block)
                             : f == NEAR ? EMU16_U16(block)
                                         : EMU16_U32(block);
    bool has_size = strcmp(name, "realloc") == 0 || strcmp(name, "_expand") == 0;
    return call(m, f, name, pointer, has_size ? EMU16_U16(size) : EMU16_END);
}

emu16_far heap_malloc(emu16 *m, family f, uint16_t size)
{
    return call(m, f, "malloc", EMU16_U16(size), EMU16_END).pointer;
}

emu16_far heap_calloc(emu16 *m, family f, uint16_t count, uint16_t size)
{
    return call(m, f, "calloc", EMU16_U16(count), EMU16_U16(size)).pointer;
}

emu16_far heap_realloc(emu16 *m, family f, emu16_far block, uint16_t size)
{
    return heap_call(m, f, "realloc", block, size).pointer;
}

void heap_free(emu16 *m, family f, emu16_far block)
{
    heap_call(m, f, "free", block, 0);
}

uint16_t call_for_word(emu16 *m, const char *name)
{
    return emu16_assert_returns(emu16_call(m, name)).u16;
}

void fill_block(emu16 *m, emu16_far block, size_t size, uint8_t value)
{
    static uint8_t bytes[UINT16_MAX];
    memset(bytes, value, size);
    emu16_assert_ok(m, emu16_write(m, block, bytes, size));
}

void assert_block_holds(emu16 *m, emu16_far block, size_t size, uint8_t value)
{
    static uint8_t bytes[UINT16_MAX];
    emu16_assert_ok(m, emu16_read(m, block, bytes, size));
    if (size != 0 && (bytes[0] != value || memcmp(bytes, bytes + 1, size - 1) != 0))
        fail_msg("the %zu bytes at %08X are not all %02X", size, block, value);
}

static bool add_block(void *context, const emu16_block *block)
{
    heap_totals *totals = context;
    if (strcmp(block->heap, "fast") == 0) {
        *(block->used ? &totals->used_blocks : &totals->free_blocks) += 1;
        *(block->used ? &totals->used_bytes : &totals->free_bytes) += block->size;
    }
    return true;
}

heap_totals heap_totals_of(emu16 *m)
{
    heap_totals totals = {0};
    emu16_assert_ok(m, emu16_each_block(m, NULL, add_block, &totals));
    return totals;
}

void assert_walker_sees_damage(emu16 *m)
{
    emu16_assert_status(m, emu16_each_block(m, NULL, add_block, &(heap_totals){0}), EMU16_DAMAGED);
}

static bool keep_if_sought(void *context, const emu16_segment *segment)
{
    emu16_segment *sought = context;
    if (segment->segment == sought->segment)
        *sought = *segment;
    return true;
}

emu16_segment segment_at(emu16 *m, emu16_far pointer)
{
    emu16_segment segment = {.segment = emu16_segment_of(pointer)};
    emu16_assert_ok(m, emu16_each_segment(m, keep_if_sought, &segment));
    assert_int_not_equal(segment.size, 0);
    return segment;
}

unsigned exhaust(emu16 *m, family f, uint16_t size)
{
    unsigned count = 0;
    while (heap_malloc(m, f, size) != 0)
        count++;
    return count;
}

const char *high_path(const char *variant)
{
    return image_path(formatted("fast_high-%s.exe", variant));
}

void install_high(const char *variant)
{
    scratch_copy("high.exe", high_path(variant));
}

unsigned long figure(const char *output, const char *name)
{
    assert_contains(output, name);
    return strtoul(strstr(output, name) + strlen(name), NULL, 10);
}

int run_on_images_(const struct CMUnitTest *tests, size_t count, const char *image,
                   const char *const *variants)
{
    int failures = 0;
    for (; *variants != NULL; variants++) {
        /* Windows gets little enough memory for a test to use it all. */
        emu16_options options = {.program = image_path(formatted("%s-%s.exe", image, *variants)),
                                 .memory_kib = **variants == 'w' ? 1024 : 0};
        failures += emu16_run_tests_(*variants, tests, count, &options);
    }
    return failures;
}
