/* Sizes at the limits, overflow, and calls that fail. */
#include "heaps.h"

#define MAX_REQUEST 65506

static uint16_t size_of(emu16 *m, family f, emu16_far block)
{
    return heap_call(m, f, "_msize", block, 0).u16;
}

static void every_large_size_gives_null_or_a_whole_block(void **state)
{
    emu16 *m = *state;
    /* The small models run the same far heap, so there it is enough to sample it. */
    uint32_t stride = emu16_model_of(m) == 'l' ? 1 : 61;
    for (uint32_t size = 32760; size <= UINT16_MAX; size += size < 65000 ? stride : 1) {
        for (family f = stride == 1 ? FAR : NEAR; f <= FAR; f++) {
            emu16_far block = heap_malloc(m, f, (uint16_t)size);
            if (f == FAR)
                assert_int_equal(block != 0, size <= MAX_REQUEST);
            if (block == 0)
                continue;
            assert_true(emu16_offset_of(block) + size <= 0x10000 && size_of(m, f, block) >= size);
            fill_block(m, emu16_far_add(block, (int32_t)size - 2), 2, 0xFF);
            heap_free(m, f, block);
        }
    }
    emu16_assert_heap_intact(m);
    emu16_assert_no_leaks(m);
}

static void no_bytes_give_null_and_null_is_freed_harmlessly(void **state)
{
    emu16 *m = *state;
    for (family f = PLAIN; f <= FAR; f++) {
        assert_int_equal(heap_malloc(m, f, 0), 0);
        assert_int_equal(heap_calloc(m, f, 0, 9), 0);
        assert_int_equal(heap_realloc(m, f, 0, 0), 0);
        assert_int_equal(heap_call(m, f, "_expand", 0, 9).pointer, 0);
        heap_free(m, f, 0);
        emu16_far block = heap_realloc(m, f, 0, 1);
        assert_int_equal(size_of(m, f, block), 4);
        assert_int_equal(heap_realloc(m, f, block, 0), 0);
    }
    emu16_assert_no_leaks(m);
}

static void a_product_that_overflows_gives_null(void **state)
{
    emu16 *m = *state;
    for (family f = PLAIN; f <= FAR; f++) {
        assert_int_equal(heap_calloc(m, f, 256, 256), 0);
        assert_int_equal(heap_calloc(m, f, 257, 256), 0);
        assert_int_equal(heap_calloc(m, f, 65535, 65535), 0);
    }
    static const uint32_t counts[] = {0, 0x40000001, 0x7FFFFFFF, 0xFFFFFFFF, 0x04000000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        emu16_result result = emu16_call(m, "halloc", EMU16_U32(counts[i]), EMU16_U16(4));
        assert_int_equal(emu16_assert_returns(result).u32, 0);
    }
    emu16_assert_no_leaks(m);
}

static void huge_blocks_are_zeroed_and_no_element_wraps(void **state)
{
    emu16 *m = *state;
    assert_int_equal(emu16_call(m, "halloc", EMU16_U32(12288), EMU16_U16(6)).u32, 0);

    static uint8_t bytes[140000];
    for (int round = 0; round < 2; round++) {
        emu16_far block = emu16_call(m, "halloc", EMU16_U32(sizeof bytes / 8), EMU16_U16(8)).u32;
        emu16_assert_ok(m, emu16_read(m, block, bytes, sizeof bytes));
        assert_true(bytes[0] == 0 && memcmp(bytes, bytes + 1, sizeof bytes - 1) == 0);
        memset(bytes, 0xEE, sizeof bytes);
        emu16_assert_ok(m, emu16_write(m, block, bytes, sizeof bytes));
        emu16_assert_returns(emu16_call(m, "hfree", EMU16_U32(block)));
    }
    emu16_assert_returns(emu16_call(m, "hfree", EMU16_U32(0)));
    emu16_assert_no_leaks(m);
}

static void a_failed_realloc_changes_nothing_and_expand_takes_what_is_free(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        emu16_far block = heap_malloc(m, f, 300);
        emu16_far above = heap_malloc(m, f, 100);
        fill_block(m, block, 300, 0x3C);
        exhaust(m, f, 2000);
        heap_free(m, f, above);
        static const uint16_t sizes[] = {3000, 65400, 65507, 65533, 65535};
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            assert_int_equal(heap_realloc(m, f, block, sizes[i]), 0);
            assert_int_equal(size_of(m, f, block), 300);
        }
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            assert_int_equal(heap_call(m, f, "_expand", block, sizes[i]).pointer, 0);
            assert_int_equal(size_of(m, f, block), 402);
        }
        assert_block_holds(m, block, 300, 0x3C);
        assert_int_equal(heap_call(m, f, "_expand", block, 400).pointer, block);
        assert_int_equal(heap_call(m, f, "_expand", block, 0).pointer, block);
        assert_int_equal(size_of(m, f, block), 4);
    }
    emu16_assert_heap_intact(m);
}

static void the_last_block_grows_with_its_segment(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        emu16_far block = heap_malloc(m, f, 100);
        assert_int_equal(heap_realloc(m, f, block, 40000), block);
    }
}

static void a_block_that_grows_by_small_steps_seldom_moves(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        emu16_far block = heap_malloc(m, f, 1000);
        unsigned moves = 0;
        for (uint16_t size = 1010; size < 3000; size += 10) {
            emu16_far grown = heap_realloc(m, f, block, size);
            moves += grown != block;
            block = grown;
            heap_malloc(m, f, 130);
        }
        assert_true(moves <= 8 && size_of(m, f, block) <= 3000 + 512);
    }
}

static void the_largest_block_gives_its_segment_back_when_it_shrinks(void **state)
{
    emu16 *m = *state;
    emu16_far block = heap_malloc(m, FAR, MAX_REQUEST);
    fill_block(m, block, MAX_REQUEST, 0x77);
    uint32_t held = emu16_get_holdings(m).bytes;
    assert_int_equal(heap_call(m, FAR, "_expand", block, 100).pointer, block);
    assert_int_equal(size_of(m, FAR, block), 100);
    assert_int_equal(heap_totals_of(m).used_bytes, 100);
    if (emu16_target_of(m) == EMU16_TARGET_DOS)
        assert_true(emu16_get_holdings(m).bytes < held - 65000);

    block = heap_realloc(m, FAR, block, 100);
    assert_block_holds(m, block, 100, 0x77);
    assert_true(emu16_get_holdings(m).bytes < held - 60000);
    emu16_assert_heap_intact(m);
}

/* Its data lies where other segments describe their free space. */
static void the_largest_block_is_never_taken_for_free_space(void **state)
{
    emu16 *m = *state;
    emu16_far block = heap_malloc(m, FAR, MAX_REQUEST);
    static const uint8_t values[] = {0x00, 0x55, 0xAA};
    for (size_t i = 0; i < sizeof values; i++) {
        fill_block(m, block, MAX_REQUEST, values[i]);
        for (uint16_t size = 10; size < 30000; size *= 3)
            assert_int_not_equal(emu16_segment_of(heap_malloc(m, FAR, size)),
                                 emu16_segment_of(block));
        assert_block_holds(m, block, MAX_REQUEST, values[i]);
    }
    emu16_assert_heap_intact(m);
}

/* Frees five neighbours in the order that `order` encodes, and after each step all of them again.
 */
static void free_repeatedly(emu16 *m, family f, uint16_t size, unsigned order, bool is_fenced)
{
    enum {
        COUNT = 5
    };
    emu16_far blocks[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        blocks[i] = heap_malloc(m, f, size);
        fill_block(m, blocks[i], size, (uint8_t)(order % 4));
    }
    emu16_far fence = is_fenced ? heap_malloc(m, f, size) : 0;
    for (unsigned i = 0; i < COUNT; order /= COUNT - i++) {
        unsigned chosen = i + order % (COUNT - i);
        emu16_far block = blocks[chosen];
        blocks[chosen] = blocks[i];
        blocks[i] = block;
        heap_free(m, f, block);

        heap_totals before = heap_totals_of(m);
        for (unsigned again = 0; again <= i; again++)
            heap_free(m, f, blocks[again]);
        heap_totals after = heap_totals_of(m);
        assert_memory_equal(&before, &after, sizeof before);
    }
    heap_free(m, f, fence);
    emu16_assert_heap_intact(m);
    emu16_assert_no_leaks(m);
}

/* The merged block's size lies where the second of these blocks had its header. */
static void freeing_a_block_again_leaves_a_large_hole_whole(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        const emu16_far blocks[] = {heap_malloc(m, f, 4), heap_malloc(m, f, 4),
                                    heap_malloc(m, f, 300)};
        heap_malloc(m, f, 4);
        for (int i = 0; i < 3; i++)
            heap_free(m, f, blocks[i]);
        emu16_assert_returns(emu16_call(m, f == NEAR ? "_nheapmin" : "_fheapmin"));
        const heap_totals before = heap_totals_of(m);
        for (int i = 0; i < 3; i++)
            heap_free(m, f, blocks[i]);
        const heap_totals after = heap_totals_of(m);
        assert_memory_equal(&before, &after, sizeof before);
    }
}

static void freeing_a_block_again_does_nothing(void **state)
{
    static const uint16_t sizes[] = {4, 30, 100, 300};
    for (family f = NEAR; f <= FAR; f++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            for (unsigned order = 0; order < 2 * 120; order++)
                free_repeatedly(*state, f, sizes[i], order / 2, order % 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_large_size_gives_null_or_a_whole_block),
        cmocka_unit_test(no_bytes_give_null_and_null_is_freed_harmlessly),
        cmocka_unit_test(freeing_a_block_again_does_nothing),
        cmocka_unit_test(freeing_a_block_again_leaves_a_large_hole_whole),
        cmocka_unit_test(a_product_that_overflows_gives_null),
        cmocka_unit_test(huge_blocks_are_zeroed_and_no_element_wraps),
        cmocka_unit_test(a_failed_realloc_changes_nothing_and_expand_takes_what_is_free),
        cmocka_unit_test(the_largest_block_is_never_taken_for_free_space),
        cmocka_unit_test(the_last_block_grows_with_its_segment),
        cmocka_unit_test(a_block_that_grows_by_small_steps_seldom_moves),
        cmocka_unit_test(the_largest_block_gives_its_segment_back_when_it_shrinks),
    };
    return run_on_images(tests, "fast_family", "dos-s", "dos-l", "win16-s", "win16-l");
}
