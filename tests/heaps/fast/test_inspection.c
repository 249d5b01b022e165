/* _heapwalk, _heapchk and _heapset, based heaps, and the host's walker on a damaged heap. */
#include "base/bytes.h"
#include "heaps.h"

#define NULLOFF 0xFFFF

/* `name` is _nheapwalk or _fheapwalk, or _bheapwalk with a segment. */
static uint16_t walk_from(emu16 *m, const char *name, uint16_t segment, emu16_far from,
                          heap_totals *totals)
{
    emu16_argument entry = EMU16_PTR(symbol_address(m, "entry"));
    emu16_assert_ok(m, emu16_write_variable(m, "entry", &from, sizeof from));
    for (;;) {
        emu16_result result = name[1] == 'b' ? emu16_call(m, name, EMU16_U16(segment), entry)
                                             : emu16_call(m, name, entry);
        if (emu16_assert_returns(result).u16 != HEAPOK)
            return result.u16;
        uint8_t info[8];
        emu16_assert_ok(m, emu16_read_variable(m, "entry", info, sizeof info));
        bool used = load16(info + 6) == 0;
        *(used ? &totals->used_blocks : &totals->free_blocks) += 1;
        *(used ? &totals->used_bytes : &totals->free_bytes) += load16(info + 4) - 2U;
    }
}

static uint16_t check(emu16 *m, family f)
{
    return call_for_word(m, f == NEAR ? "_nheapchk" : "_fheapchk");
}

/* Leaves free blocks of many sizes between used ones. Returns one of 98 bytes, in a bin. */
static emu16_far scatter(emu16 *m, family f, uint16_t largest)
{
    emu16_far blocks[40];
    for (int i = 0; i < 40; i++)
        blocks[i] = heap_malloc(m, f, (uint16_t)(i < 30 ? 2 + 4 * i : largest));
    for (int i = 0; i < 40; i += 2)
        heap_free(m, f, blocks[i]);
    return blocks[24];
}

static void an_unused_heap_is_empty_and_not_damaged(void **state)
{
    heap_totals totals = {0};
    assert_int_equal(walk_from(*state, "_nheapwalk", 0, 0, &totals), HEAPEMPTY);
    assert_int_equal(walk_from(*state, "_fheapwalk", 0, 0, &totals), HEAPEMPTY);
    assert_int_equal(walk_from(*state, "_bheapwalk", 0, 0, &totals), HEAPEMPTY);
    assert_int_equal(check(*state, NEAR), HEAPEMPTY);
    assert_int_equal(check(*state, FAR), HEAPEMPTY);
}

static void the_programs_walk_agrees_with_the_hosts(void **state)
{
    emu16 *m = *state;
    scatter(m, NEAR, 2000);
    heap_malloc(m, FAR, 65500);
    emu16_far hole = scatter(m, FAR, 20000);
    assert_int_equal(emu16_call(m, "_nheapset", EMU16_U16(0xD7)).u16, HEAPOK);
    assert_int_equal(emu16_call(m, "_fheapset", EMU16_U16(0xD7)).u16, HEAPOK);
    assert_block_holds(m, hole + 4, 92, 0xD7);

    heap_totals guest = {0};
    assert_int_equal(walk_from(m, "_nheapwalk", 0, 0, &guest), HEAPEND);
    assert_int_equal(walk_from(m, "_fheapwalk", 0, 0, &guest), HEAPEND);
    heap_totals host = heap_totals_of(m);
    assert_int_equal(guest.used_blocks, 41);
    assert_memory_equal(&guest, &host, sizeof host);

    assert_int_equal(walk_from(m, "_fheapwalk", 0, symbol_address(m, "entry"), &guest), HEAPBADPTR);
    assert_int_equal(walk_from(m, "_fheapwalk", 0, hole + 1, &guest), HEAPBADPTR);
    assert_int_equal(walk_from(m, "_nheapwalk", 0, hole, &guest), HEAPBADPTR);
}

static void both_walkers_see_damage_to_a_header_a_link_or_a_footer(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        emu16_far hole = scatter(m, f, 500);
        static const int offsets[] = {-2, 0, 2, 96, 98};
        for (size_t i = 0; i < COUNT_OF(offsets); i++) {
            emu16_far at = emu16_far_add(hole, offsets[i]);
            const uint16_t good = word_at(m, at);
            for (int bit = 0; bit < 16; bit++) {
                set_word(m, at, good ^ (uint16_t)(1 << bit));
                /* A used block whose size now ends at another block looks sound to the program. */
                if (offsets[i] != 98 || bit == 0)
                    assert_int_equal(check(m, f), HEAPBADNODE);
                assert_walker_sees_damage(m);
            }
            set_word(m, at, good);
        }
        assert_int_equal(check(m, f), HEAPOK);
    }
}

static void both_walkers_see_the_newest_block_overrun_by_one_byte(void **state)
{
    emu16 *m = *state;
    for (family f = NEAR; f <= FAR; f++) {
        const emu16_far past = emu16_far_add(heap_malloc(m, f, 10), 10);
        uint8_t good;
        emu16_assert_ok(m, emu16_read(m, past, &good, 1));
        fill_block(m, past, 1, 0);
        assert_int_equal(check(m, f), HEAPBADNODE);
        assert_walker_sees_damage(m);
        fill_block(m, past, 1, good);
    }
}

static void a_damaged_segment_header_is_reported_and_not_followed(void **state)
{
    emu16 *m = *state;
    emu16_far start = heap_malloc(m, FAR, 10) & 0xFFFF0000;
    for (uint32_t offset = 0; offset < 6; offset += 2) {
        const uint16_t good = word_at(m, start + offset);
        fill_block(m, start + offset, 2, 0x76);
        assert_int_equal(check(m, FAR), HEAPBADBEGIN);
        assert_walker_sees_damage(m);
        set_word(m, start + offset, good);
    }
}

static uint16_t word_of(emu16_result result)
{
    return emu16_assert_returns(result).u16;
}

#define BASED(name, segment, ...) word_of(emu16_call(m, name, EMU16_U16(segment), __VA_ARGS__))

static void exercise_based_heap(emu16 *m, uint16_t segment)
{
    uint16_t block = BASED("_bcalloc", segment, EMU16_U16(10), EMU16_U16(30));
    assert_block_holds(m, emu16_make_far(segment, block), 300, 0);
    fill_block(m, emu16_make_far(segment, block), 300, 4);
    uint16_t above = BASED("_brealloc", segment, EMU16_U16(NULLOFF), EMU16_U16(20));
    assert_int_equal(BASED("_bexpand", segment, EMU16_U16(block), EMU16_U16(9000)), NULLOFF);
    block = BASED("_brealloc", segment, EMU16_U16(block), EMU16_U16(30000));
    assert_int_equal(BASED("_bmsize", segment, EMU16_U16(block)), 30000);
    assert_int_equal(BASED("_brealloc", segment, EMU16_U16(block), EMU16_U16(65400)), NULLOFF);
    assert_block_holds(m, emu16_make_far(segment, block), 300, 4);
    assert_int_equal(BASED("_bmalloc", segment, EMU16_U16(40000)), NULLOFF);
    assert_int_equal(BASED("_bmalloc", segment, EMU16_U16(0)), NULLOFF);
    assert_int_equal(BASED("_bcalloc", segment, EMU16_U16(257), EMU16_U16(256)), NULLOFF);

    heap_totals totals = {0};
    assert_int_equal(walk_from(m, "_bheapwalk", segment, 0, &totals), HEAPEND);
    assert_int_equal(totals.used_bytes, 30020);
    assert_int_equal(BASED("_bheapset", segment, EMU16_U16(1)), HEAPOK);
    assert_int_equal(BASED("_brealloc", segment, EMU16_U16(block), EMU16_U16(0)), NULLOFF);
    BASED("_bfree", segment, EMU16_U16(above));
    BASED("_bfree", segment, EMU16_U16(NULLOFF));
    assert_int_equal(BASED("_bheapmin", segment, EMU16_END), 0);
}

static void a_based_heap_finds_the_room_at_its_end_behind_many_holes(void **state)
{
    emu16 *m = *state;
    const uint16_t segment = BASED("_bheapseg", 100, EMU16_END);
    uint16_t holes[15];
    for (size_t i = 0; i < COUNT_OF(holes); i++) {
        holes[i] = BASED("_bmalloc", segment, EMU16_U16(2000));
        (void)BASED("_bmalloc", segment, EMU16_U16(200));
    }
    const uint16_t last = BASED("_bmalloc", segment, EMU16_U16(6000));
    assert_int_not_equal(last, NULLOFF);
    (void)BASED("_bfree", segment, EMU16_U16(last));
    for (size_t i = 0; i < COUNT_OF(holes); i++)
        (void)BASED("_bfree", segment, EMU16_U16(holes[i]));
    assert_int_equal(BASED("_bmalloc", segment, EMU16_U16(4000)), last);
}

static void a_based_heap_keeps_to_its_segment(void **state)
{
    emu16 *m = *state;
    exercise_based_heap(m, data_segment_of(m));
    uint16_t whole = BASED("_bheapseg", 65500, EMU16_END);
    uint16_t segment = BASED("_bheapseg", 100, EMU16_END);
    exercise_based_heap(m, segment);
    assert_true(segment_at(m, emu16_make_far(segment, 0)).size < 500);
    assert_int_equal(BASED("_bheapchk", 0, EMU16_END), HEAPOK);
    assert_int_equal(check(m, FAR), HEAPEMPTY);

    assert_int_equal(BASED("_bfreeseg", data_segment_of(m), EMU16_END), 0xFFFF);
    assert_int_equal(BASED("_bfreeseg", segment, EMU16_END), 0);
    assert_int_equal(BASED("_bfreeseg", whole, EMU16_END), 0);
    assert_int_equal(BASED("_bheapseg", 65535, EMU16_END), 0);
    emu16_assert_no_leaks(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unused_heap_is_empty_and_not_damaged),
        cmocka_unit_test(the_programs_walk_agrees_with_the_hosts),
        cmocka_unit_test(both_walkers_see_damage_to_a_header_a_link_or_a_footer),
        cmocka_unit_test(both_walkers_see_the_newest_block_overrun_by_one_byte),
        cmocka_unit_test(a_damaged_segment_header_is_reported_and_not_followed),
        cmocka_unit_test(a_based_heap_keeps_to_its_segment),
        cmocka_unit_test(a_based_heap_finds_the_room_at_its_end_behind_many_holes),
    };
    return run_on_images(tests, "fast_family", "dos-s", "dos-l", "win16-s", "win16-l");
}
