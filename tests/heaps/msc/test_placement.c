/* Where each version puts a block, and what it does when memory runs short. */
#include "calls.h"
#include "support/support.h"

static void a_block_is_its_size_word_and_even_data(void **state)
{
    emu16 *m = *state;
    const uint16_t first = nmalloc(5);
    const uint16_t empty = nmalloc(0);

    assert_int_equal(nmsize(first), 6);
    assert_int_equal(empty, first + 6 + 2);
    assert_int_equal(nmsize(empty), 0);
    nfree(first);
    assert_int_equal(word_at(m, in_dgroup(m, first - 2)), 6 + MSC_FREE);
    emu16_assert_heap_intact(m);
}

static void in_510_the_rover_only_moves_forward(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_510);
    const uint16_t freed = nmalloc(100);
    const uint16_t kept = nmalloc(100);
    nfree(freed);

    assert_int_equal(nmalloc(100), kept + 102);
}

static void in_600_a_near_free_brings_the_rover_back(void **state)
{
    emu16 *m = *state;
    const uint16_t freed = nmalloc(100);
    nmalloc(100);
    nfree(freed);

    assert_int_equal(nmalloc(100), freed);
}

static void in_600_a_far_free_does_not(void **state)
{
    emu16 *m = *state;
    const emu16_far freed = fmalloc(100);
    const emu16_far kept = fmalloc(100);
    ffree(freed);

    assert_int_equal(fmalloc(100), kept + 102);
}

static void in_600_a_based_free_does_not(void **state)
{
    emu16 *m = *state;
    const uint16_t heap = bheapseg(1000);
    const uint16_t freed = bmalloc(heap, 100);
    const uint16_t kept = bmalloc(heap, 100);
    CALL("bfree", U16(heap), U16(freed));

    assert_int_equal(bmalloc(heap, 100), kept + 102);
}

/* Leaves a hole of 100 bytes, and has a request for 200 pass over it. */
static uint16_t pass_over_a_hole(emu16 *m)
{
    const uint16_t hole = nmalloc(100);
    nmalloc(100);
    nfree(hole);
    nmalloc(200);
    return hole;
}

static void in_600_a_hole_that_was_passed_over_is_not_offered_again(void **state)
{
    emu16 *m = *state;
    const uint16_t hole = pass_over_a_hole(m);

    assert_true(nmalloc(50) > hole);
}

static void in_q61969_freed_memory_is_always_used_first(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_Q61969);
    const uint16_t hole = pass_over_a_hole(m);
    assert_int_equal(nmalloc(50), hole);

    const uint16_t top = nmalloc(1000);
    assert_int_equal(CALL("nexpand", U16(top), U16(20000)).u16, top);
    assert_int_equal(nmalloc(40), hole + 52);
}

static void in_510_a_full_far_heap_falls_back_on_the_near_one(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_510);
    emu16_far block = fmalloc(30000);
    for (int i = 0; i < 40 && block != 0 && block != in_dgroup(m, emu16_offset_of(block)); i++)
        block = fmalloc(30000);

    assert_int_equal(block, in_dgroup(m, emu16_offset_of(block)));
    assert_int_equal(fmsize(block), 30000);
    emu16_assert_heap_intact(m);
}

static void in_600_there_is_no_fallback(void **state)
{
    emu16 *m = *state;
    CALL("reserve_near");
    emu16_set_memory_gate(m, refuse_all, NULL);
    const emu16_far far_block = fmalloc(100);
    const uint16_t near_block = nmalloc(100);
    emu16_set_memory_gate(m, NULL, NULL);

    assert_int_equal(far_block, 0);
    assert_int_not_equal(near_block, 0);
}

static void the_near_heap_can_grow_after_far_segments_are_made(void **state)
{
    emu16 *m = *state;
    fmalloc(100);

    assert_int_not_equal(nmalloc(60000), 0);
    emu16_assert_heap_intact(m);
}

static void the_near_heap_steps_over_memory_that_sbrk_took(void **state)
{
    emu16 *m = *state;
    const emu16_far break_variable = symbol_address(m, "_curbrk");
    nmalloc(100);
    const uint16_t taken = word_at(m, break_variable);
    set_word(m, break_variable, taken + 1001);

    const uint16_t block = nmalloc(10000);
    assert_int_equal(block, taken + 1002 + sizeof(msc_descriptor) + MSC_HEADER_SIZE);
    assert_int_equal(CALL("nexpand", U16(block), U16(20000)).u16, block);
    assert_int_equal(STATUS("nheapchk"), HEAP16_MSC_HEAPOK);
    emu16_assert_heap_intact(m);
}

static uint16_t top_after_growth(emu16 *m, int version)
{
    select_version(version);
    set_word(m, symbol_address(m, "heap16_msc_amblksiz"), 1000);
    const emu16_far first = fmalloc(300);
    fmalloc(2000);
    const uint16_t region = version == HEAP16_MSC_510 ? 0 : offsetof(msc_descriptor, region);
    const emu16_far end =
        emu16_make_far(emu16_segment_of(first), region + offsetof(msc_region, end));
    return word_at(m, end) + MSC_HEADER_SIZE;
}

static void in_510_amblksiz_is_rounded_down_to_a_power_of_two(void **state)
{
    assert_int_equal(top_after_growth(*state, HEAP16_MSC_510), 5 * 512);
}

static void in_600_amblksiz_is_rounded_up(void **state)
{
    assert_int_equal(top_after_growth(*state, HEAP16_MSC_600), 3 * 1024);
}

static void a_failed_expand_keeps_what_it_took_in(void **state)
{
    emu16 *m = *state;
    const uint16_t block = nmalloc(100);
    const uint16_t above = nmalloc(100);
    nmalloc(100);
    nfree(above);

    assert_int_equal(CALL("nexpand", U16(block), U16(1000)).u16, 0);
    assert_int_equal(nmsize(block), 202);
    assert_int_equal(CALL("nexpand", U16(block), U16(10)).u16, block);
    assert_int_equal(nmsize(block), 10);
}

static void in_510_expand_takes_in_every_free_block_above(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_510);
    const uint16_t block = nmalloc(100);
    const uint16_t above = nmalloc(100);
    nfree(nmalloc(100));
    nfree(above);

    assert_int_equal(CALL("nexpand", U16(block), U16(110)).u16, block);
    assert_int_equal(nmalloc(1000), block + 112); /* the rover came down with it */
}

static void realloc_moves_a_block_that_cannot_expand(void **state)
{
    emu16 *m = *state;
    const emu16_far block = fmalloc(100);
    const emu16_far above = fmalloc(100);
    set_word(m, block + 98, 0x1234);

    const emu16_far moved = CALL("frealloc", U32(block), U16(400)).u32;
    assert_int_equal(moved, above + 102);
    assert_int_equal(word_at(m, moved + 98), 0x1234);
    assert_int_equal(CALL("frealloc", U32(moved), U16(0)).u32, 0);
    ffree(above);
    emu16_assert_no_leaks(m);
}

static void in_510_realloc_to_65535_fails_and_keeps_the_data(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_510);
    const uint16_t block = nmalloc(100);
    set_word(m, in_dgroup(m, block), 0x1234);

    assert_int_equal(CALL("nrealloc", U16(block), U16(65535)).u16, 0);
    assert_int_equal(CALL("nexpand", U16(block), U16(65535)).u16, 0);
    assert_int_equal(nmsize(block), 100);
    assert_int_equal(word_at(m, in_dgroup(m, block)), 0x1234);
}

static void calloc_clears_reused_memory_and_refuses_an_overflow(void **state)
{
    emu16 *m = *state;
    const uint16_t dirty = nmalloc(16);
    set_word(m, in_dgroup(m, dirty + 14), 0xFFFF);
    nfree(dirty);

    assert_int_equal(CALL("ncalloc", U16(3), U16(5)).u16, dirty);
    assert_int_equal(word_at(m, in_dgroup(m, dirty + 14)), 0);
    assert_int_equal(CALL("fcalloc", U16(256), U16(257)).u32, 0);
}

static void based_heaps_keep_to_their_own_segments(void **state)
{
    emu16 *m = *state;
    const uint16_t lower = bheapseg(1000);
    const uint16_t upper = bheapseg(1000);

    assert_int_equal(bmalloc(lower, 2000), HEAP16_MSC_NULLOFF); /* `upper` is in its way */
    assert_int_equal(bmalloc(upper, 2000), 22);
    assert_int_equal(CALL("bmsize", U16(upper), U16(22)).u16, 2000);
    assert_int_equal(bmalloc(HEAP16_MSC_NULLSEG, 10), HEAP16_MSC_NULLOFF);
    assert_int_equal(bheapseg(0), HEAP16_MSC_NULLSEG);

    assert_int_equal(STATUS("bfreeseg", U16(lower)), 0);
    assert_int_equal(STATUS("bfreeseg", U16(lower)), -1);
    emu16_assert_segments(m, 1);
    emu16_assert_heap_intact(m);
}

static void a_based_block_is_cleared_expanded_and_moved_within_its_heap(void **state)
{
    emu16 *m = *state;
    const uint16_t heap = bheapseg(1000);
    STATUS("bheapset", U16(heap), U16(0xFF));
    const uint16_t block = CALL("bcalloc", U16(heap), U16(10), U16(10)).u16;
    assert_int_equal(word_at(m, emu16_make_far(heap, block + 98)), 0);
    assert_int_equal(CALL("bexpand", U16(heap), U16(block), U16(200)).u16, block);

    const uint16_t above = CALL("brealloc", U16(heap), U16(HEAP16_MSC_NULLOFF), U16(10)).u16;
    assert_int_equal(CALL("bexpand", U16(heap), U16(block), U16(300)).u16, HEAP16_MSC_NULLOFF);
    assert_int_equal(CALL("brealloc", U16(heap), U16(block), U16(300)).u16, above + 12);
}

static void halloc_keeps_elements_off_the_64_kib_boundary(void **state)
{
    emu16 *m = *state;
    const emu16_far dirty = CALL("halloc", U32(100000), U16(1)).u32;
    const emu16_far past_64_kib = emu16_make_far(emu16_segment_of(dirty) + 0x1000, 24462);
    set_word(m, past_64_kib, 0xFFFF);
    CALL("hfree", U32(dirty));

    assert_int_equal(CALL("halloc", U32(30000), U16(3)).u32, dirty + 65536 % 3);
    assert_int_equal(word_at(m, past_64_kib), 0);
    assert_int_equal(CALL("halloc", U32(50000), U16(3)).u32, 0);
    assert_int_equal(CALL("halloc", U32(0x40000001), U16(4)).u32, 0);
    assert_int_equal(CALL("halloc", U32(-1), U16(1)).u32, 0);
    /* The product fits in 32 bits, but adding the array's offset would wrap it. */
    assert_int_equal(CALL("halloc", U32(0xFFFFFFFF / 65535), U16(65535)).u32, 0);
}

static void the_version_is_fixed_once_a_heap_holds_memory(void **state)
{
    emu16 *m = *state;
    assert_int_equal(STATUS("select", U16(7)), -1);
    fmalloc(1);
    assert_int_equal(STATUS("select", U16(HEAP16_MSC_510)), -1);
}

static void the_calls_that_came_with_600_fail_under_510(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_510);

    assert_int_equal(STATUS("fheapmin"), -1);
    assert_int_equal(STATUS("heapadd", U32(symbol_address(m, "spare_memory")), U16(128)), -1);
    assert_int_equal(bheapseg(100), HEAP16_MSC_NULLSEG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_is_its_size_word_and_even_data),
        cmocka_unit_test(in_510_the_rover_only_moves_forward),
        cmocka_unit_test(in_600_a_near_free_brings_the_rover_back),
        cmocka_unit_test(in_600_a_far_free_does_not),
        cmocka_unit_test(in_600_a_based_free_does_not),
        cmocka_unit_test(in_600_a_hole_that_was_passed_over_is_not_offered_again),
        cmocka_unit_test(in_q61969_freed_memory_is_always_used_first),
        cmocka_unit_test(in_510_a_full_far_heap_falls_back_on_the_near_one),
        cmocka_unit_test(in_600_there_is_no_fallback),
        cmocka_unit_test(the_near_heap_can_grow_after_far_segments_are_made),
        cmocka_unit_test(the_near_heap_steps_over_memory_that_sbrk_took),
        cmocka_unit_test(in_510_amblksiz_is_rounded_down_to_a_power_of_two),
        cmocka_unit_test(in_600_amblksiz_is_rounded_up),
        cmocka_unit_test(a_failed_expand_keeps_what_it_took_in),
        cmocka_unit_test(in_510_expand_takes_in_every_free_block_above),
        cmocka_unit_test(realloc_moves_a_block_that_cannot_expand),
        cmocka_unit_test(in_510_realloc_to_65535_fails_and_keeps_the_data),
        cmocka_unit_test(calloc_clears_reused_memory_and_refuses_an_overflow),
        cmocka_unit_test(based_heaps_keep_to_their_own_segments),
        cmocka_unit_test(a_based_block_is_cleared_expanded_and_moved_within_its_heap),
        cmocka_unit_test(halloc_keeps_elements_off_the_64_kib_boundary),
        cmocka_unit_test(the_version_is_fixed_once_a_heap_holds_memory),
        cmocka_unit_test(the_calls_that_came_with_600_fail_under_510),
    };
    return emu16_run_tests(tests, .heap = "msc600-near", .model = 'l');
}
