/* Taking memory from the system, running out of it, and giving it back. */
#include "heaps.h"

static bool is_dos(const emu16 *m)
{
    return emu16_target_of(m) == EMU16_TARGET_DOS;
}

static void far_memory_is_there_beside_a_busy_near_heap(void **state)
{
    emu16 *m = *state;
    emu16_far tables = heap_malloc(m, NEAR, 30000);
    emu16_far buffer = heap_malloc(m, FAR, 64000);
    fill_block(m, tables, 30000, 1);
    fill_block(m, buffer, 64000, 2);
    fill_block(m, heap_malloc(m, NEAR, 20000), 20000, 3); /* DGROUP can still grow */
    assert_block_holds(m, tables, 30000, 1);
    assert_block_holds(m, buffer, 64000, 2);
    emu16_assert_heap_intact(m);
}

static void memory_taken_outside_the_heap_is_left_alone(void **state)
{
    emu16 *m = *state;
    heap_malloc(m, FAR, 100);
    heap_malloc(m, NEAR, 100);
    emu16_far raw = emu16_make_far(emu16_call(m, "raw_alloc", EMU16_U16(500)).u16, 0);
    emu16_far taken = raw;
    if (is_dos(m))
        taken = emu16_make_far(data_segment_of(m), emu16_call(m, "move_break", EMU16_U16(501)).u16);
    fill_block(m, raw, 500, 0xA5);
    fill_block(m, taken, 500, 0xA5);

    assert_true(exhaust(m, NEAR, 998) > 45);
    for (emu16_far block; (block = heap_malloc(m, FAR, 3000)) != 0;)
        fill_block(m, block, 3000, 0);
    assert_block_holds(m, raw, 500, 0xA5);
    assert_block_holds(m, taken, 500, 0xA5);
    emu16_assert_heap_intact(m);
}

static bool add_if_free(void *context, const emu16_segment *segment)
{
    if (segment->kind == EMU16_SEGMENT_FREE)
        *(uint32_t *)context += segment->size;
    return true;
}

static void every_last_piece_is_used_and_then_null_is_all_zero(void **state)
{
    emu16 *m = *state;
    unsigned blocks = exhaust(m, FAR, 100);
    assert_int_equal(emu16_assert_returns(emu16_call(m, "_fmalloc", EMU16_U16(100))).u32, 0);
    assert_int_equal(heap_malloc(m, NEAR, 100), 0);

    uint32_t unused = heap_totals_of(m).free_bytes;
    emu16_assert_ok(m, emu16_each_segment(m, add_if_free, &unused));
    assert_true(unused < 2000);
    assert_true(blocks * 100 > (is_dos(m) ? 640 : 1024) * 1024 * 0.915);
}

static void a_search_that_gave_up_is_finished_when_memory_is_short(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        emu16_far holes[41];
        for (int i = 0; i < 41; i++) {
            holes[i] = heap_malloc(m, f, i == 40 ? 240 : 140);
            heap_malloc(m, f, 140);
        }
        exhaust(m, f, 140);
        /* The one hole that fits goes to the far end of its bin. */
        for (int i = 40; i >= 0; i--)
            heap_free(m, f, holes[i]);
        assert_int_equal(heap_malloc(m, f, 240), holes[40]);
        exhaust(m, f, 140);
    }
}

static void a_search_that_gave_up_still_finds_the_room_at_the_end(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        emu16_far holes[15];
        for (size_t i = 0; i < COUNT_OF(holes); i++) {
            holes[i] = heap_malloc(m, f, 2000);
            assert_int_not_equal(heap_malloc(m, f, 200), 0);
        }
        const emu16_far last = heap_malloc(m, f, 6000);
        assert_int_not_equal(last, 0);
        heap_free(m, f, last);
        for (size_t i = 0; i < COUNT_OF(holes); i++)
            heap_free(m, f, holes[i]);
        assert_int_equal(heap_malloc(m, f, 4000), last);
        emu16_assert_heap_intact(m);
    }
}

static void a_growing_block_moves_into_a_hole_before_its_segment_grows(void **state)
{
    emu16 *m = *state;
    const emu16_far hole = heap_malloc(m, FAR, 20000);
    emu16_far block = heap_malloc(m, FAR, 1000);
    fill_block(m, block, 1000, 7);
    heap_free(m, FAR, hole);
    const uint32_t size = segment_at(m, block).size;
    block = heap_realloc(m, FAR, block, 9000);
    assert_int_equal(block, hole);
    assert_block_holds(m, block, 1000, 7);
    assert_int_equal(segment_at(m, block).size, size);
}

static void a_buffer_goes_to_the_oldest_segment_with_room(void **state)
{
    emu16 *m = *state;
    emu16_far blocks[3];
    for (int i = 0; i < 3; i++) {
        blocks[i] = heap_malloc(m, FAR, 20000);
        heap_malloc(m, FAR, 40000);
    }
    for (int i = 0; i < 3; i++)
        heap_free(m, FAR, blocks[i]);
    for (int i = 0; i < 3; i++)
        assert_int_equal(heap_malloc(m, FAR, 19000), blocks[i]);
}

static void small_blocks_use_a_small_hole_before_a_block_just_freed(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        emu16_far hole = heap_malloc(m, f, 100);
        heap_malloc(m, f, 100);
        emu16_far lower = heap_malloc(m, f, 3000);
        emu16_far upper = heap_malloc(m, f, 3000);
        heap_free(m, f, hole);
        heap_free(m, f, lower);
        heap_free(m, f, upper);
        assert_int_equal(heap_malloc(m, f, 20), hole);
    }
}

static void a_new_segment_starts_where_the_blocks_of_the_last_end(void **state)
{
    emu16 *m = *state;
    const emu16_far kept = heap_malloc(m, FAR, 10000);
    heap_free(m, FAR, heap_malloc(m, FAR, 40000));
    const emu16_far large = heap_malloc(m, FAR, 60000);
    assert_uint_in_range(emu16_segment_of(large) - emu16_segment_of(kept), 10000 / 16, 11000 / 16);
}

static void a_refused_resize_is_undone(void **state)
{
    emu16 *m = *state;
    emu16_far block = heap_malloc(m, FAR, 100);
    uint16_t gap = emu16_call(m, "raw_alloc", EMU16_U16(3000)).u16;
    emu16_assert_returns(emu16_call(m, "raw_alloc", EMU16_U16(16)));
    emu16_assert_returns(emu16_call(m, "raw_free", EMU16_U16(gap)));
    uint32_t size = segment_at(m, block).size;

    emu16_far large = heap_malloc(m, FAR, 20000);
    assert_int_equal(emu16_segment_of(large) != emu16_segment_of(block), is_dos(m));
    if (is_dos(m))
        assert_true(segment_at(m, block).size <= size);
}

static void empty_segments_go_back_but_a_loop_does_not_thrash(void **state)
{
    emu16 *m = *state;
    heap_free(m, FAR, heap_malloc(m, FAR, 1));
    call_for_word(m, "_fheapmin");
    uint32_t before = emu16_get_holdings(m).bytes;
    emu16_far blocks[5];
    for (int i = 0; i < 5; i++)
        blocks[i] = heap_malloc(m, FAR, 50000);
    for (int i = 0; i < 5; i++)
        heap_free(m, FAR, blocks[i]);
    assert_true(emu16_get_holdings(m).bytes < before + 54000);

    emu16_clear_service_log(m);
    for (int i = 0; i < 100; i++)
        heap_free(m, FAR, heap_malloc(m, FAR, 50000));
    emu16_assert_services(m, NULL, 0);

    assert_int_equal(call_for_word(m, "_fheapmin"), 0);
    assert_int_equal(emu16_get_holdings(m).bytes, before);
}

static void heapmin_gives_back_the_free_end(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        const char *heapmin = f == NEAR ? "_nheapmin" : "_fheapmin";
        emu16_far kept = heap_malloc(m, f, 100);
        fill_block(m, kept, 100, 9);
        heap_free(m, f, heap_malloc(m, f, 30000));
        call_for_word(m, heapmin);
        assert_true(heap_totals_of(m).free_bytes < 200);
        assert_block_holds(m, kept, 100, 9);

        heap_free(m, f, kept);
        call_for_word(m, heapmin);
        assert_int_equal(heap_totals_of(m).free_blocks, 0);
    }
}

static void heapmin_keeps_near_memory_that_lies_below_the_programs_own(void **state)
{
    emu16 *m = *state;
    emu16_far kept = heap_malloc(m, NEAR, 100);
    heap_free(m, NEAR, heap_malloc(m, NEAR, 5000));
    uint32_t free_bytes = heap_totals_of(m).free_bytes;
    emu16_assert_returns(emu16_call(m, "move_break", EMU16_U16(100)));
    call_for_word(m, "_nheapmin");
    assert_int_equal(heap_totals_of(m).free_bytes, free_bytes);
    heap_free(m, NEAR, kept);
    call_for_word(m, "_nheapmin");
    assert_int_equal(heap_totals_of(m).free_bytes, free_bytes + 102);
}

static void a_far_request_that_ended_in_dgroup_is_a_block_like_any_other(void **state)
{
    emu16 *m = *state;
    while (emu16_assert_returns(emu16_call(m, "raw_alloc", EMU16_U16(5000))).u16 != 0)
        continue;
    emu16_far block = heap_malloc(m, FAR, 6000);
    assert_int_equal(emu16_segment_of(block), data_segment_of(m));
    fill_block(m, block, 6000, 6);
    assert_int_equal(heap_call(m, FAR, "_expand", block, 7000).pointer, block);
    block = heap_realloc(m, FAR, block, 9000);
    assert_block_holds(m, block, 6000, 6);
    heap_free(m, FAR, block);
    assert_int_equal(heap_totals_of(m).used_blocks, 0);
}

static void halloc_gets_the_spare_segment_back(void **state)
{
    emu16 *m = *state;
    emu16_far block = heap_malloc(m, FAR, 60000);
    while (emu16_assert_returns(emu16_call(m, "raw_alloc", EMU16_U16(5000))).u16 != 0)
        continue;
    heap_free(m, FAR, block);
    assert_int_not_equal(emu16_call(m, "halloc", EMU16_U32(50000), EMU16_U16(1)).u32, 0);
}

static void the_program_is_asked_for_memory_before_null(void **state)
{
    emu16 *m = *state;
    uint16_t near_block = emu16_offset_of(heap_malloc(m, NEAR, 5000));
    emu16_far far_block = heap_malloc(m, FAR, 5000);
    exhaust(m, FAR, 1000);

    emu16_assert_ok(m, emu16_write_variable(m, "far_reserve", &far_block, sizeof far_block));
    assert_int_equal(heap_malloc(m, FAR, 5000), far_block);
    emu16_assert_ok(m, emu16_write_variable(m, "near_reserve", &near_block, sizeof near_block));
    assert_int_equal(emu16_offset_of(heap_malloc(m, NEAR, 5000)), near_block);
}

static void heapenable_stops_growth(void **state)
{
    emu16 *m = *state;
    heap_malloc(m, FAR, 100);
    uint32_t held = emu16_get_holdings(m).bytes;
    assert_int_equal(emu16_call(m, "_heapenable", EMU16_U16(0)).u16, 1);
    exhaust(m, NEAR, 100); /* on DOS, DGROUP is reserved already */
    assert_true(exhaust(m, FAR, 100) < 4096 / 100);
    assert_true(emu16_get_holdings(m).bytes <= held);
    assert_int_equal(emu16_call(m, "_heapenable", EMU16_U16(1)).u16, 0);
    assert_int_not_equal(heap_malloc(m, FAR, 100), 0);
}

static void the_pool_stays_until_heapmin(void **state)
{
    emu16 *m = *state;
    emu16_far blocks[4];
    for (int i = 0; i < 4; i++)
        blocks[i] = heap_malloc(m, FAR, 50000);
    uint32_t held = emu16_get_holdings(m).bytes;
    for (int i = 0; i < 4; i++)
        heap_free(m, FAR, blocks[i]);
    assert_int_equal(emu16_get_holdings(m).bytes, held);

    call_for_word(m, "_fheapmin");
    assert_true(emu16_get_holdings(m).bytes < held - 200000);
    assert_int_equal(heap_totals_of(m).free_blocks, 0);
}

static void the_near_heaps_figures_can_be_relied_on(void **state)
{
    emu16 *m = *state;
    assert_true(call_for_word(m, "_memmax") > 50000 || !is_dos(m));
    emu16_far hole = heap_malloc(m, NEAR, 500);
    heap_malloc(m, NEAR, 10);
    heap_free(m, NEAR, hole);
    uint16_t most = call_for_word(m, "_memmax");
    assert_int_equal(call_for_word(m, "_memavl"), most + 500);
    call_for_word(m, "_nheapgrow");
    assert_int_equal(call_for_word(m, "_memmax"), most);

    emu16_assert_returns(emu16_call(m, "_heapenable", EMU16_U16(0)));
    assert_int_equal(heap_malloc(m, NEAR, most + 1), 0);
    heap_free(m, NEAR, emu16_make_far(0, emu16_call(m, "_nmalloc", EMU16_U16(most)).u16));
    uint16_t promised = emu16_call(m, "_freect", EMU16_U16(33)).u16;
    assert_int_equal(exhaust(m, NEAR, 33), promised);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(far_memory_is_there_beside_a_busy_near_heap),
        cmocka_unit_test(memory_taken_outside_the_heap_is_left_alone),
        cmocka_unit_test(every_last_piece_is_used_and_then_null_is_all_zero),
        cmocka_unit_test(a_search_that_gave_up_is_finished_when_memory_is_short),
        cmocka_unit_test(a_search_that_gave_up_still_finds_the_room_at_the_end),
        cmocka_unit_test(a_growing_block_moves_into_a_hole_before_its_segment_grows),
        cmocka_unit_test(a_buffer_goes_to_the_oldest_segment_with_room),
        cmocka_unit_test(small_blocks_use_a_small_hole_before_a_block_just_freed),
        cmocka_unit_test(a_refused_resize_is_undone),
        cmocka_unit_test(empty_segments_go_back_but_a_loop_does_not_thrash),
        cmocka_unit_test(heapmin_gives_back_the_free_end),
        cmocka_unit_test(halloc_gets_the_spare_segment_back),
        cmocka_unit_test(the_program_is_asked_for_memory_before_null),
    };
    const struct CMUnitTest with_heapenable[] = {
        cmocka_unit_test(heapenable_stops_growth),
        cmocka_unit_test(the_pool_stays_until_heapmin),
        cmocka_unit_test(the_near_heaps_figures_can_be_relied_on),
    };
    const struct CMUnitTest on_dos[] = {
        cmocka_unit_test(a_new_segment_starts_where_the_blocks_of_the_last_end),
        cmocka_unit_test(heapmin_keeps_near_memory_that_lies_below_the_programs_own),
        cmocka_unit_test(a_far_request_that_ended_in_dgroup_is_a_block_like_any_other),
    };
    return run_on_images(tests, "fast_family", "dos-s", "dos-l", "win16-s", "win16-l") +
           run_on_images(with_heapenable, "fast_pool", "dos-s", "dos-l", "win16-s", "win16-l") +
           run_on_images(on_dos, "fast_family", "dos-s", "dos-l");
}
