/* The handle heap, a rule at a time, on DOS and on Win16. */
#include "emu16/cmocka.h"
#include "handles/layout.h"
#include "support/peek.h"
#include "support/support.h"
#include "variables.h"

/* The documented numbers, written out so that a change to the header's shows. */
enum {
    ALREADYINIT = 1,
    TOOMANYHAND,
    SIZETOOLARGE,
    SIZETOOSMALL,
    HANDNOTFOUND,
    NOTINIT,
    PIN
};

static unsigned init(emu16 *m, const char *function, unsigned handles, uint32_t bytes)
{
    return emu16_assert_returns(emu16_call(m, formatted("heap16_hh_%s", function),
                                           EMU16_U16(handles), EMU16_U32(bytes)))
        .u16;
}

static emu16 *open_heap(void **state, const char *function, unsigned handles, uint32_t bytes)
{
    assert_int_equal(init(*state, function, handles, bytes), 1);
    return *state;
}

static emu16_result call(emu16 *m, const char *function, unsigned handle)
{
    return emu16_assert_returns(emu16_call(m, function, EMU16_U16(handle)));
}

#define Hsize(m, handle) call(m, "heap16_hh_Hsize", handle).u32
#define Hpointer(m, handle) call(m, "heap16_hh_Hpointer", handle).u32
#define Hpin(m, handle) call(m, "heap16_hh_Hpin", handle).u32
#define Hunpin(m, handle) call(m, "heap16_hh_Hunpin", handle).u16
#define Hclear(m) call(m, "heap16_hh_Hclear", 0).u16
#define UnInitHeap(m) call(m, "heap16_hh_UnInitHeap", 0).u16

static unsigned Hfree(emu16 *m, unsigned handle)
{
    return call(m, "heap16_hh_Hfree", handle).u16;
}

static unsigned Halloc(emu16 *m, uint32_t bytes)
{
    return emu16_assert_returns(emu16_call(m, "heap16_hh_Halloc", EMU16_U32(bytes))).u16;
}

/* Bytes from HeapBase. */
static uint32_t position(emu16 *m, unsigned handle)
{
    emu16_address base;
    emu16_address block;
    assert_true(emu16_resolve(m, variable(m, "HeapBase", 4), &base));
    assert_true(emu16_resolve(m, Hpointer(m, handle), &block));
    return block - base;
}

static const uint8_t *pattern(unsigned handle)
{
    static uint8_t bytes[200000];
    if (bytes[1] == 0)
        for (uint32_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(i * 2654435761U >> 24);
    return bytes + handle;
}

static unsigned filled_block(emu16 *m, uint32_t bytes)
{
    const unsigned handle = Halloc(m, bytes);
    if (handle != 0)
        emu16_assert_ok(m, emu16_write(m, Hpointer(m, handle), pattern(handle), bytes));
    return handle;
}

static void assert_filled(emu16 *m, unsigned handle)
{
    static uint8_t found[200000];
    const uint32_t size = Hsize(m, handle);
    assert_int_not_equal(size, 0);
    emu16_assert_ok(m, emu16_read(m, Hpointer(m, handle), found, size));
    assert_true(memcmp(found, pattern(handle), size) == 0);
}

static emu16_counts cost_of(emu16 *m, const char *function, uint32_t argument)
{
    const emu16_counts before = emu16_get_counts(m);
    assert_int_not_equal(emu16_call(m, function, EMU16_U32(argument)).u32, 0);
    const emu16_counts after = emu16_get_counts(m);
    return (emu16_counts){.instructions = after.instructions - before.instructions,
                          .cycles_8088 = after.cycles_8088 - before.cycles_8088};
}

static void the_variables_follow_the_calls(void **state)
{
    const unsigned segments = emu16_segment_count(*state);
    emu16 *m = open_heap(state, "InitHeap", 20, 1000);
    emu16_assert_segments(m, segments + 1);
    assert_int_equal(Halloc(m, 101), 1);
    assert_int_equal(Halloc(m, 50), 2);
    assert_int_equal(Hsize(m, 1), 101);
    assert_int_equal(variable(m, "HeapInitialized", 2), 1);
    assert_int_equal(variable(m, "HeapError", 2), 0);
    assert_int_equal(variable(m, "HeapMaxHandles", 2), 20);
    assert_int_equal(variable(m, "HeapUsedHandles", 2), 2);
    assert_int_equal(variable(m, "HeapUsed", 4), 152);
    assert_int_equal(variable(m, "HeapUnused", 4), 848);
    assert_int_equal(variable(m, "HeapBase", 4), Hpointer(m, 1));
    assert_int_equal(variable(m, "HeapVersion", 2), 0x200);

    assert_int_equal(Hclear(m), 1);
    assert_fails(m, Hsize(m, 2), HANDNOTFOUND);
    assert_int_equal(Halloc(m, 1000), 1);

    assert_int_equal(UnInitHeap(m), 1);
    assert_int_equal(variable(m, "HeapInitialized", 2), 0);
    assert_int_equal(variable(m, "HeapBase", 4), 0);
    emu16_assert_segments(m, segments);
}

static void each_error_has_its_cause(void **state)
{
    emu16 *m = *state;
    assert_fails(m, Halloc(m, 1), NOTINIT);
    assert_fails(m, Hfree(m, 1), NOTINIT);
    assert_fails(m, Hpointer(m, 1), NOTINIT);
    assert_fails(m, Hclear(m), NOTINIT);
    assert_fails(m, UnInitHeap(m), NOTINIT);
    assert_fails(m, init(m, "InitHeap", 6001, 100), TOOMANYHAND);
    assert_fails(m, init(m, "InitHeap", 0, 100), SIZETOOSMALL);
    assert_fails(m, init(m, "InitHeapDeferred", 2, 0), SIZETOOSMALL);
    assert_fails(m, init(m, "InitHeap", 2, UINT32_MAX), SIZETOOLARGE);
    assert_fails(m, init(m, "InitHeap", 2, 16750000), SIZETOOLARGE);

    open_heap(state, "InitHeap", 2, 100);
    assert_fails(m, init(m, "InitHeap", 2, 100), ALREADYINIT);
    assert_fails(m, Halloc(m, 0), SIZETOOSMALL);
    assert_fails(m, Halloc(m, 101), SIZETOOLARGE);
    assert_fails(m, Halloc(m, UINT32_MAX), SIZETOOLARGE);
    Halloc(m, 1);
    Halloc(m, 1);
    assert_fails(m, Halloc(m, 1), TOOMANYHAND);
    assert_fails(m, Hpin(m, 1), PIN);
    assert_int_equal(Hfree(m, 1), 1);
    assert_fails(m, Hfree(m, 1), HANDNOTFOUND);
    assert_fails(m, Hpin(m, 1), HANDNOTFOUND);
    assert_fails(m, Hunpin(m, 1), HANDNOTFOUND);
    assert_fails(m, Hpointer(m, 0), HANDNOTFOUND);
    assert_fails(m, Hsize(m, 65535), HANDNOTFOUND);
}

static void hfree_closes_the_hole_at_once(void **state)
{
    emu16 *m = open_heap(state, "InitHeap", 10, 1000);
    for (int i = 0; i < 4; i++)
        filled_block(m, 249);
    Hfree(m, 2);
    assert_int_equal(position(m, 1), 0);
    assert_int_equal(position(m, 3), 250);
    assert_int_equal(position(m, 4), 500);
    assert_filled(m, 3);
    assert_filled(m, 4);

    Hfree(m, 4);
    assert_int_equal(Halloc(m, 500), 4);
    emu16_assert_heap_intact(m);
}

static void a_pointer_stays_good_across_halloc(void **state)
{
    emu16 *m = open_heap(state, "InitHeap", 10, 1000);
    Halloc(m, 100);
    const unsigned kept = Halloc(m, 100);
    Hfree(m, 1);
    const emu16_far pointer = Hpointer(m, kept);
    Halloc(m, 900);
    Halloc(m, 1);
    assert_int_equal(Hpointer(m, kept), pointer);
}

static void blocks_and_arenas_pass_64_kib(void **state)
{
    emu16 *m = open_heap(state, "InitHeap", 10, 400000);
    const uint32_t sizes[] = {3, 70001, 65536, 131072, 5, 133380};
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(filled_block(m, sizes[i]), i + 1);
    assert_int_equal(variable(m, "HeapUnused", 4), 0);
    for (unsigned freed = 1; freed < 6; freed++) {
        Hfree(m, freed);
        assert_int_equal(position(m, freed + 1), 0);
        for (unsigned handle = freed + 1; handle <= 6; handle++)
            assert_filled(m, handle);
        emu16_assert_heap_intact(m);
    }
}

static void six_thousand_handles_take_ten_bytes_and_constant_time(void **state)
{
    emu16_reset_peaks(*state);
    const uint32_t before = emu16_get_holdings(*state).bytes;
    emu16 *m = open_heap(state, "InitHeap", 6000, 12000);
    assert_true(emu16_get_holdings(m).bytes - before <= 12000 + 6000 * 10 + 64);

    Halloc(m, 2);
    const uint64_t early = cost_of(m, "heap16_hh_Halloc", 2).instructions;
    for (int i = 3; i < 6000; i++)
        Halloc(m, 2);
    assert_int_equal(cost_of(m, "heap16_hh_Halloc", 2).instructions, early);
    assert_int_equal(cost_of(m, "heap16_hh_Hpointer", 6000).instructions,
                     cost_of(m, "heap16_hh_Hpointer", 1).instructions);
    assert_int_equal(position(m, 6000), 11998);

    /* Only the handles above the freed block are touched. */
    assert_true(cost_of(m, "heap16_hh_Hfree", 5998).instructions < 400);
    emu16_assert_heap_intact(m);
}

static void moves_run_close_to_the_rep_movsw_limit(void **state)
{
    const uint64_t cycles_a_word = 25;
    emu16 *m = open_heap(state, "InitHeap", 300, 200002);
    Halloc(m, 2);
    for (int i = 0; i < 200; i++)
        Halloc(m, 1000);
    assert_true(cost_of(m, "heap16_hh_Hfree", 1).cycles_8088 < 100000 * cycles_a_word * 102 / 100);
}

static void deferred_mode_compacts_only_when_no_hole_fits(void **state)
{
    emu16 *m = open_heap(state, "InitHeapDeferred", 10, 1000);
    for (int i = 0; i < 5; i++)
        filled_block(m, 200);
    Hfree(m, 1);
    Hfree(m, 3);
    assert_int_equal(position(m, Halloc(m, 100)), 0);
    assert_string_equal(blocks_of(m, "handles"), "u100+10 f100+0 u200+10 f200+0 u200+10 u200+10 ");

    assert_int_equal(position(m, Halloc(m, 300)), 700);
    assert_int_equal(position(m, 2), 100);
    assert_int_equal(position(m, 5), 500);
    assert_filled(m, 2);
    assert_filled(m, 4);
    assert_filled(m, 5);
    emu16_assert_heap_intact(m);
}

static void a_pinned_block_stays_and_a_failure_moves_nothing(void **state)
{
    emu16 *m = open_heap(state, "InitHeapDeferred", 10, 700);
    for (int i = 0; i < 7; i++)
        filled_block(m, 100);
    const emu16_far pinned = Hpin(m, 5);
    Hfree(m, 1);
    Hfree(m, 3);
    Hfree(m, 6);
    assert_fails(m, Hfree(m, 5), PIN);
    assert_fails(m, Halloc(m, 300), SIZETOOLARGE);
    assert_int_equal(position(m, 2), 100);

    const unsigned below = Halloc(m, 200);
    assert_int_equal(position(m, below), 200);
    assert_int_equal(Hpointer(m, 5), pinned);
    assert_int_equal(position(m, 7), 600);

    Hfree(m, below);
    assert_int_equal(Hunpin(m, 5), 1);
    assert_int_equal(position(m, Halloc(m, 300)), 400);
    assert_filled(m, 5);
}

static void pins_nest_seven_deep(void **state)
{
    emu16 *m = open_heap(state, "InitHeapDeferred", 10, 100);
    Halloc(m, 10);
    for (int i = 0; i < 7; i++)
        assert_int_equal(Hpin(m, 1), Hpointer(m, 1));
    assert_fails(m, Hpin(m, 1), PIN);
    for (int i = 0; i < 7; i++)
        assert_int_equal(Hunpin(m, 1), 1);
    assert_fails(m, Hunpin(m, 1), PIN);
}

static void random_pins_and_frees_keep_every_block(void **state)
{
    enum {
        HANDLES = 40
    };
    emu16 *m = open_heap(state, "InitHeapDeferred", HANDLES, 80000);
    bool is_live[HANDLES + 1] = {false};
    emu16_far pinned[HANDLES + 1] = {0};
    uint32_t random = 1;
    for (int step = 0; step < 1000; step++) {
        (void)next_random(&random);
        const unsigned handle = 1 + (random >> 8) % HANDLES;
        if (!is_live[handle]) {
            is_live[filled_block(m, 1 + (random >> 16) % 7000)] = true;
            continue;
        }
        assert_filled(m, handle);
        if (pinned[handle] != 0) {
            assert_int_equal(Hpointer(m, handle), pinned[handle]);
            assert_true(Hunpin(m, handle));
            pinned[handle] = 0;
        } else if (random >> 29 == 0) {
            pinned[handle] = Hpin(m, handle);
        } else {
            is_live[handle] = !Hfree(m, handle);
        }
        emu16_assert_heap_intact(m);
    }
}

static void the_walker_reports_any_damage_to_an_entry(void **state)
{
    emu16 *m = open_heap(state, "InitHeap", 10, 300);
    for (int i = 0; i < 3; i++)
        Halloc(m, 100);
    hh_state heap;
    emu16_assert_ok(m, emu16_read_variable(m, "heap16_hh_state", &heap, sizeof heap));
    for (uint32_t byte = 0; byte < sizeof(hh_entry); byte++) {
        const emu16_far at = emu16_make_far(heap.segment, 2 * sizeof(hh_entry)) + byte;
        uint8_t good;
        emu16_read(m, at, &good, 1);
        emu16_write(m, at, &(uint8_t){good ^ 0x14}, 1);
        assert_contains(blocks_of(m, "handles"), "the handles heap is damaged");
        emu16_write(m, at, &good, 1);
    }
    emu16_assert_heap_intact(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_variables_follow_the_calls),
        cmocka_unit_test(each_error_has_its_cause),
        cmocka_unit_test(hfree_closes_the_hole_at_once),
        cmocka_unit_test(a_pointer_stays_good_across_halloc),
        cmocka_unit_test(blocks_and_arenas_pass_64_kib),
        cmocka_unit_test(six_thousand_handles_take_ten_bytes_and_constant_time),
        cmocka_unit_test(moves_run_close_to_the_rep_movsw_limit),
        cmocka_unit_test(deferred_mode_compacts_only_when_no_hole_fits),
        cmocka_unit_test(a_pinned_block_stays_and_a_failure_moves_nothing),
        cmocka_unit_test(pins_nest_seven_deep),
        cmocka_unit_test(random_pins_and_frees_keep_every_block),
        cmocka_unit_test(the_walker_reports_any_damage_to_an_entry),
    };
    return emu16_run_tests(tests, .heap = "handles", .target = EMU16_TARGET_DOS) +
           emu16_run_tests(tests, .heap = "handles", .target = EMU16_TARGET_WIN16);
}
