/* Turbo Pascal's heaps, a rule at a time. The recordings are compared in tests/replay. */
#include "emu16/cmocka.h"
#include "pascal/layout.h"
#include "support/peek.h"
#include "support/support.h"

#define HEAP_BYTES 131072U

/* Pointer variables, by their place in the System unit. */
enum {
    HEAP_ORG,
    HEAP_PTR,
    FREE_PTR,
    HEAP_END = FREE_PTR,
    FREE_LIST,
    FREE_ZERO
};

/* What set_heap_error in the guest makes HeapError do. */
enum {
    ANSWER_FAIL,
    ANSWER_NIL,
    FREE_AND_RETRY,
    NO_HANDLER
};

typedef struct heap {
    emu16 *m;
    emu16_far variables;
} heap;

static heap open_sized(void **state, int version, uint32_t minimum, uint32_t maximum)
{
    emu16 *m = *state;
    assert_true(
        emu16_call(m, "open_heap", EMU16_U16(version), EMU16_U32(minimum), EMU16_U32(maximum)).u16);
    return (heap){m, symbol_address(m, formatted("heap16_tp%d", version))};
}

static heap open_heap(void **state, int version)
{
    return open_sized(state, version, HEAP_BYTES, HEAP_BYTES);
}

static uint32_t peek(heap h, emu16_far from, int index)
{
    uint32_t value;
    emu16_assert_ok(h.m, emu16_read(h.m, emu16_far_add(from, 4 * index), &value, sizeof value));
    return value;
}

static emu16_far variable(heap h, int index)
{
    return peek(h, h.variables, index);
}

/* The normalised pointer to this many bytes above HeapOrg. */
static emu16_far at(heap h, uint32_t bytes)
{
    return variable(h, HEAP_ORG) + TP_PLACE(bytes / 16, bytes % 16);
}

static emu16_far get_mem(heap h, unsigned size)
{
    return emu16_assert_returns(emu16_call(h.m, "heap16_tp_GetMem", EMU16_U16(size))).u32;
}

static void free_mem(heap h, emu16_far block, unsigned size)
{
    emu16_assert_returns(emu16_call(h.m, "heap16_tp_FreeMem", EMU16_U32(block), EMU16_U16(size)));
}

static uint32_t ask(heap h, const char *function)
{
    return emu16_assert_returns(emu16_call(h.m, formatted("heap16_tp_%s", function))).u32;
}

static void release(heap h, emu16_far mark)
{
    emu16_assert_returns(emu16_call(h.m, "heap16_tp_Release", EMU16_U32(mark)));
}

static void set_heap_error(heap h, int mode, emu16_far block, unsigned size)
{
    emu16_assert_returns(
        emu16_call(h.m, "set_heap_error", EMU16_U16(mode), EMU16_U32(block), EMU16_U16(size)));
}

/* Reads one of the guest's words, and clears it. */
static unsigned take_word(heap h, const char *name)
{
    uint16_t word;
    emu16_assert_ok(h.m, emu16_read_variable(h.m, name, &word, sizeof word));
    emu16_assert_ok(h.m, emu16_write_variable(h.m, name, &(uint16_t){0}, sizeof word));
    return word;
}

static void tp55_packs_bytes_and_tp60_rounds_to_eight(void **state)
{
    heap h = open_heap(state, 55);
    assert_int_equal(get_mem(h, 17), at(h, 0));
    assert_int_equal(get_mem(h, 65535), at(h, 17));
    assert_int_equal(get_mem(h, 0), at(h, 65552));

    h = open_heap(state, 60);
    assert_int_equal(get_mem(h, 17), at(h, 0));
    assert_int_equal(get_mem(h, 65535), at(h, 24));
    assert_int_equal(variable(h, HEAP_PTR), at(h, 24 + 65536));
    assert_int_equal(get_mem(h, 0), 0);
}

static void new_and_dispose_take_the_size_from_the_type(void **state)
{
    const heap h = open_heap(state, 60);
    const emu16_far node = emu16_assert_returns(emu16_call(h.m, "new_node")).u32;
    assert_int_equal(variable(h, HEAP_PTR), at(h, 16));
    emu16_assert_returns(emu16_call(h.m, "dispose_node", EMU16_U32(node)));
    assert_int_equal(variable(h, HEAP_PTR), at(h, 0));
}

static void tp55_records_grow_down_from_the_top(void **state)
{
    const heap h = open_heap(state, 55);
    const emu16_far list_segment = at(h, HEAP_BYTES - 65536);
    get_mem(h, 1000);
    assert_int_equal(variable(h, FREE_PTR), list_segment);

    free_mem(h, at(h, 100), 50);
    free_mem(h, at(h, 500), 21);
    const emu16_far list = variable(h, FREE_PTR);
    assert_int_equal(list, list_segment + 0xFFF0);
    assert_int_equal(peek(h, list, 0), at(h, 500));
    assert_int_equal(peek(h, list, 1), at(h, 521));
    assert_int_equal(peek(h, list, 2), at(h, 100));
    assert_int_equal(peek(h, list, 3), at(h, 150));
    assert_string_equal(blocks_of(h.m, "tp55"), "u100+0 f50+8 u350+0 f21+8 u479+0 f130056+0 ");

    /* The latest hole is tried first. */
    assert_int_equal(get_mem(h, 21), at(h, 500));
    assert_int_equal(variable(h, FREE_PTR), list_segment + 0xFFF8);
}

static void tp60_links_its_holes_in_address_order(void **state)
{
    const heap h = open_heap(state, 60);
    get_mem(h, 1000);
    free_mem(h, at(h, 504), 21);
    free_mem(h, at(h, 96), 50);
    assert_int_equal(variable(h, HEAP_END), at(h, HEAP_BYTES));
    assert_int_equal(variable(h, FREE_LIST), at(h, 96));
    assert_int_equal(variable(h, FREE_ZERO), 0);
    assert_int_equal(peek(h, at(h, 96), 0), at(h, 504));
    assert_int_equal(peek(h, at(h, 96), 1), emu16_make_far(3, 8));
    assert_int_equal(peek(h, at(h, 504), 0), variable(h, HEAP_PTR));
    assert_int_equal(peek(h, at(h, 504), 1), emu16_make_far(1, 8));
    assert_string_equal(blocks_of(h.m, "tp60"), "u96+0 f56+0 u352+0 f24+0 u472+0 f130072+0 ");
    assert_int_equal(get_mem(h, 21), at(h, 96));
}

static void holes_merge_and_lower_heap_ptr(void **state)
{
    for (int version = 55; version <= 60; version += 5) {
        const heap h = open_heap(state, version);
        get_mem(h, 400);
        free_mem(h, at(h, 0), 80);
        free_mem(h, at(h, 160), 80);
        /* A pointer need not be normalised. */
        free_mem(h, emu16_far_add(at(h, 0), 80), 80);
        assert_int_equal(get_mem(h, 240), at(h, 0));
        free_mem(h, at(h, 0), 240);
        free_mem(h, at(h, 240), 160);
        assert_int_equal(variable(h, HEAP_PTR), at(h, 0));
        assert_int_equal(ask(h, "MaxAvail"), HEAP_BYTES);
    }
}

static void mem_avail_is_the_sum_and_max_avail_the_largest(void **state)
{
    for (int version = 55; version <= 60; version += 5) {
        const heap h = open_heap(state, version);
        const emu16_far first = get_mem(h, 60000);
        get_mem(h, 60000);
        free_mem(h, first, 60000);
        assert_int_equal(ask(h, "MemAvail"), 60000 + 11072 - (version == 55 ? 8 : 0));
        assert_int_equal(ask(h, "MaxAvail"), 60000);
    }
}

static void release_forgets_the_holes_below_the_mark(void **state)
{
    for (int version = 55; version <= 60; version += 5) {
        const heap h = open_heap(state, version);
        get_mem(h, 160);
        free_mem(h, at(h, 0), 80);
        const emu16_far mark = ask(h, "Mark");
        get_mem(h, 5000);
        release(h, mark);
        assert_int_equal(ask(h, "MemAvail"), HEAP_BYTES - 160);
        assert_int_equal(get_mem(h, 8), at(h, 160));

        release(h, at(h, HEAP_BYTES + 16));
        assert_int_equal(take_word(h, "run_error"), 204);
        assert_int_equal(variable(h, HEAP_PTR), at(h, 168));
    }
}

static void heap_error_chooses_between_203_nil_and_another_try(void **state)
{
    for (int version = 55; version <= 60; version += 5) {
        const heap h = open_heap(state, version);
        take_word(h, "asked_count");
        const emu16_far first = get_mem(h, 60000);
        get_mem(h, 60000);
        assert_int_equal(take_word(h, "asked_count"), version == 60 ? 2 : 0);

        assert_int_equal(get_mem(h, 20001), 0);
        assert_int_equal(take_word(h, "asked_sizes"), 20001);
        assert_int_equal(take_word(h, "run_error"), 0);

        set_heap_error(h, ANSWER_FAIL, 0, 0);
        assert_int_equal(get_mem(h, 20001), 0);
        assert_int_equal(take_word(h, "run_error"), 203);

        set_heap_error(h, FREE_AND_RETRY, first, 60000);
        assert_int_equal(get_mem(h, 20001), first);
    }
}

static void free_min_keeps_room_for_records(void **state)
{
    const heap h = open_sized(state, 55, 4096, 4096);
    get_mem(h, 4090);
    free_mem(h, at(h, 0), 10);
    assert_int_equal(take_word(h, "run_error"), 204);

    release(h, at(h, 0));
    emu16_write(h.m, emu16_far_add(h.variables, TP55_FREE_MIN), &(uint16_t){800}, 2);
    assert_int_equal(get_mem(h, 4090), 0);
    assert_int_equal(get_mem(h, 4096 - 800), at(h, 0));
    free_mem(h, at(h, 0), 10);
    assert_int_equal(take_word(h, "run_error"), 0);
    assert_int_equal(ask(h, "MemAvail"), 10);
    emu16_assert_heap_intact(h.m);
}

static void the_8192nd_record_is_error_204(void **state)
{
    const heap h = open_heap(state, 55);
    static tp55_record records[8190];
    get_mem(h, 60000);
    for (uint32_t i = 0; i < 8190; i++)
        records[i] = (tp55_record){at(h, 2 * i), at(h, 2 * i + 1)};
    const emu16_far list = variable(h, FREE_PTR) + 16;
    emu16_assert_ok(h.m, emu16_write(h.m, list, records, sizeof records));
    emu16_write(h.m, emu16_far_add(h.variables, TP55_FREE_PTR), &list, sizeof list);

    free_mem(h, at(h, 50000), 1);
    assert_int_equal(take_word(h, "run_error"), 0);
    free_mem(h, at(h, 50002), 1);
    assert_int_equal(take_word(h, "run_error"), 204);
    emu16_assert_heap_intact(h.m);
}

static void ranges_that_cannot_be_blocks_are_error_204(void **state)
{
    for (int version = 55; version <= 60; version += 5) {
        const heap h = open_sized(state, version, 4096, 4096);
        get_mem(h, 96);
        const emu16_far starts[] = {0, at(h, 0) - TP_PLACE(1, 0), at(h, 96), at(h, 200), at(h, 8)};
        for (size_t i = 0; i < 5; i++) {
            free_mem(h, starts[i], i < 4 ? 8 : 5000);
            assert_int_equal(take_word(h, "run_error"), 204);
        }
        free_mem(h, 0, 0);
        assert_int_equal(take_word(h, "run_error"), 0);
        assert_int_equal(ask(h, "MemAvail"), 4000);
    }
}

static void only_tp60_notices_a_second_free(void **state)
{
    for (int version = 55; version <= 60; version += 5) {
        const heap h = open_heap(state, version);
        get_mem(h, 400);
        free_mem(h, at(h, 80), 80);
        free_mem(h, at(h, 80), 80);
        assert_int_equal(take_word(h, "run_error"), version == 60 ? 204 : 0);
        emu16_assert_heap_intact(h.m);
    }
}

static void overlapping_holes_are_damage_but_hang_nothing(void **state)
{
    const heap h = open_heap(state, 60);
    get_mem(h, 288);
    free_mem(h, at(h, 96), 96);
    free_mem(h, at(h, 48), 96);
    assert_contains(blocks_of(h.m, "tp60"), "a hole overlaps another");

    /* What is left of the first hole now links to itself. */
    get_mem(h, 48);
    assert_contains(blocks_of(h.m, "tp60"), "record is not valid");
    assert_int_equal(ask(h, "MaxAvail"), HEAP_BYTES - 288);
    free_mem(h, at(h, 200), 8);
    assert_int_equal(get_mem(h, 1000), at(h, 288));
}

static void run_time_errors_end_the_program_by_default(void **state)
{
    const heap h = open_sized(state, 55, 16, 16);
    set_heap_error(h, NO_HANDLER, 0, 0);
    emu16_assert_ok(h.m, emu16_write_variable(h.m, "heap16_tp_RunError", &(uint32_t){0}, 4));
    emu16_assert_status(h.m, emu16_call(h.m, "heap16_tp_GetMem", EMU16_U16(17)).status,
                        EMU16_EXITED);
    assert_int_equal(emu16_exit_code(h.m), 203);
    assert_string_equal(emu16_output(h.m, 2), "Runtime error 203.\r\n");
}

static void the_heap_is_one_dos_block_between_its_limits(void **state)
{
    const heap h = open_sized(state, 60, 0, 655360);
    assert_true(ask(h, "MemAvail") > 550000);
    emu16_assert_segments(h.m, 1);
    assert_false(emu16_call(h.m, "heap16_tp55_init", EMU16_U32(0), EMU16_U32(16)).u16);

    ask(h, "done");
    emu16_assert_segments(h.m, 0);
    assert_false(emu16_call(h.m, "heap16_tp60_init", EMU16_U32(700000), EMU16_U32(700000)).u16);
    assert_int_equal(ask(h, "MemAvail"), 0);
    assert_int_equal(ask(h, "Mark"), 0);
    assert_int_equal(get_mem(h, 1), 0);
    assert_int_equal(take_word(h, "run_error"), 203);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tp55_packs_bytes_and_tp60_rounds_to_eight),
        cmocka_unit_test(new_and_dispose_take_the_size_from_the_type),
        cmocka_unit_test(tp55_records_grow_down_from_the_top),
        cmocka_unit_test(tp60_links_its_holes_in_address_order),
        cmocka_unit_test(holes_merge_and_lower_heap_ptr),
        cmocka_unit_test(mem_avail_is_the_sum_and_max_avail_the_largest),
        cmocka_unit_test(release_forgets_the_holes_below_the_mark),
        cmocka_unit_test(heap_error_chooses_between_203_nil_and_another_try),
        cmocka_unit_test(free_min_keeps_room_for_records),
        cmocka_unit_test(the_8192nd_record_is_error_204),
        cmocka_unit_test(ranges_that_cannot_be_blocks_are_error_204),
        cmocka_unit_test(only_tp60_notices_a_second_free),
        cmocka_unit_test(overlapping_holes_are_damage_but_hang_nothing),
        cmocka_unit_test(run_time_errors_end_the_program_by_default),
        cmocka_unit_test(the_heap_is_one_dos_block_between_its_limits),
    };
    return emu16_run_tests(tests, .heap = "tp55");
}
