/* The calls that look at a heap, add to it or trim it; and the host's walker. */
#include "calls.h"
#include "support/rows.h"

static emu16_far begin_walk(emu16 *m, emu16_far from)
{
    const emu16_far entry = symbol_address(m, "walk_entry");
    set_word(m, entry, emu16_offset_of(from));
    set_word(m, entry + 2, emu16_segment_of(from));
    return entry;
}

/* "u100 f20 -5": each block that the walk shows, and the status that ends it. */
static const char *walk_of(emu16 *m, const char *function)
{
    const emu16_far entry = begin_walk(m, 0);
    const char *text = "";
    int status;
    while ((status = (int16_t)emu16_call(m, function, U32(entry)).u16) == HEAP16_MSC_HEAPOK)
        text = formatted("%s%c%u ", text, "fu"[word_at(m, entry + 6)], word_at(m, entry + 4));
    return formatted("%s%d", text, status);
}

static void heapwalk_shows_free_neighbours_unmerged(void **state)
{
    emu16 *m = *state;
    assert_string_equal(walk_of(m, "heap16_msc_fheapwalk"), "-1");
    ffree(fmalloc(1000));
    fmalloc(400);
    ffree(fmalloc(100));

    assert_string_equal(walk_of(m, "heap16_msc_fheapwalk"), "u400 f100 f496 -5");
    assert_int_equal(STATUS("fheapwalk", U32(begin_walk(m, in_dgroup(m, 100)))),
                     HEAP16_MSC_HEAPBADPTR);
}

static void heapchk_finds_an_overrun(void **state)
{
    emu16 *m = *state;
    const uint16_t block = nmalloc(20);
    nmalloc(20);
    assert_int_equal(STATUS("nheapchk"), HEAP16_MSC_HEAPOK);

    set_word(m, in_dgroup(m, block + 20), 65000);
    assert_int_equal(STATUS("nheapchk"), HEAP16_MSC_HEAPBADNODE);
    assert_string_equal(walk_of(m, "heap16_msc_nheapwalk"), "u20 -4");
}

static void heapchk_finds_a_damaged_descriptor(void **state)
{
    emu16 *m = *state;
    const emu16_far block = fmalloc(20);
    set_word(m, emu16_make_far(emu16_segment_of(block), 0), 0);

    assert_int_equal(STATUS("fheapchk"), HEAP16_MSC_HEAPBADBEGIN);
    assert_string_equal(walk_of(m, "heap16_msc_fheapwalk"), "-3");
}

static void heapset_fills_free_blocks_only(void **state)
{
    emu16 *m = *state;
    const emu16_far freed = fmalloc(20);
    const emu16_far kept = fmalloc(20);
    set_word(m, kept, 0x1234);
    ffree(freed);

    assert_int_equal(STATUS("fheapset", U16(0x5A)), HEAP16_MSC_HEAPOK);
    assert_int_equal(word_at(m, freed + 18), 0x5A5A);
    assert_int_equal(word_at(m, kept), 0x1234);
}

static void heapmin_gives_back_empty_segments_and_free_tails(void **state)
{
    emu16 *m = *state;
    const emu16_far kept = fmalloc(100);
    const emu16_far tail = fmalloc(60000);
    const emu16_far middle = fmalloc(60000);
    const emu16_far last = fmalloc(60000);
    ffree(tail);
    ffree(middle);
    emu16_assert_segments(m, 3);

    assert_int_equal(STATUS("fheapmin"), 0);
    emu16_assert_segments(m, 2);
    assert_string_equal(walk_of(m, "heap16_msc_fheapwalk"), "u100 f2 u60000 f6 -5");
    emu16_assert_heap_intact(m);

    ffree(kept);
    ffree(last);
    STATUS("fheapmin");
    emu16_assert_segments(m, 0);
}

static void heapmin_lowers_the_break(void **state)
{
    emu16 *m = *state;
    const uint16_t block = nmalloc(30000);
    nfree(block);

    assert_int_equal(STATUS("nheapmin"), 0);
    assert_int_equal(word_at(m, symbol_address(m, "_curbrk")), (block + 2 + 15) / 16 * 16);
    assert_int_equal(nmalloc(30000), block);
}

static void the_based_calls_take_one_heap_or_all(void **state)
{
    emu16 *m = *state;
    const uint16_t sound = bheapseg(1000);
    const uint16_t damaged = bheapseg(1000);
    assert_int_equal(STATUS("bheapmin", U16(damaged)), 0);
    emu16_assert_segments(m, 2);
    const emu16_far entry = begin_walk(m, 0);
    assert_int_equal(STATUS("bheapwalk", U16(damaged), U32(entry)), HEAP16_MSC_HEAPOK);
    assert_int_equal(word_at(m, entry + 4), 8);
    set_word(m, emu16_make_far(damaged, 20), 5000);

    assert_int_equal(STATUS("bheapchk", U16(sound)), HEAP16_MSC_HEAPOK);
    assert_int_equal(STATUS("bheapchk", U16(HEAP16_MSC_NULLSEG)), HEAP16_MSC_HEAPBADNODE);
}

static void heapadd_gives_memory_in_dgroup_to_the_near_heap(void **state)
{
    emu16 *m = *state;
    const emu16_far spare = symbol_address(m, "spare_memory");
    assert_int_equal(STATUS("heapadd", U32(spare + 1), U16(100)), -1);
    assert_int_equal(STATUS("heapadd", U32(spare), U16(22)), -1);
    const uint16_t available = CALL("memavl").u16;

    assert_int_equal(STATUS("heapadd", U32(spare), U16(128)), 0);
    assert_int_equal(CALL("memavl").u16, available + 104);
    const uint16_t block = nmalloc(104);
    assert_int_equal(block, emu16_offset_of(spare) + 22);
    assert_int_equal(CALL("nexpand", U16(block), U16(106)).u16, 0);
    emu16_assert_heap_intact(m);
}

static void heapadd_gives_other_memory_to_the_far_heap_for_good(void **state)
{
    emu16 *m = *state;
    const emu16_far memory = CALL("halloc", U32(1000), U16(1)).u32;
    assert_int_equal(STATUS("heapadd", U32(memory), U16(1000)), 0);
    assert_int_equal(STATUS("fheapmin"), 0);

    assert_int_equal(fmalloc(976), memory + 22);
    emu16_assert_segments(m, 1);
}

static void bheapadd_takes_a_block_of_the_heap_itself(void **state)
{
    emu16 *m = *state;
    const uint16_t heap = bheapseg(1000);
    const uint16_t block = bmalloc(heap, 1000);
    assert_int_equal(STATUS("bheapadd", U16(heap + 1), U16(block), U16(1000)), -1);
    assert_int_equal(STATUS("bheapadd", U16(heap), U16(block), U16(1000)), 0);

    assert_int_equal(bmalloc(heap, 100), block + 22);
    assert_int_equal(STATUS("bfreeseg", U16(heap)), 0);
    emu16_assert_segments(m, 0);
}

static void memavl_memmax_and_freect_take_free_neighbours_as_one(void **state)
{
    emu16 *m = *state;
    const uint16_t first = nmalloc(100);
    const uint16_t second = nmalloc(100);
    nmalloc(2);
    const uint16_t apart = nmalloc(50);
    assert_int_not_equal(nmalloc(CALL("memmax").u16), 0);
    assert_int_equal(CALL("memavl").u16, 0);
    nfree(first);
    nfree(second);
    nfree(apart);

    assert_int_equal(CALL("memavl").u16, 202 + 50);
    assert_int_equal(CALL("memmax").u16, 202);
    assert_int_equal(CALL("freect", U16(49)).u16, 3 + 1);
}

static void a_near_free_ignores_a_pointer_below_the_heap(void **state)
{
    emu16 *m = *state;
    const emu16_far spare = symbol_address(m, "spare_memory");
    nmalloc(10);
    nfree(emu16_offset_of(spare) + 2);

    assert_int_equal(word_at(m, spare), 0);
}

static void the_walker_accounts_for_every_byte(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_510);
    set_word(m, symbol_address(m, "heap16_msc_amblksiz"), 2);
    nmalloc(10);
    fmalloc(100);

    assert_string_equal(blocks_of(m, "msc"), "f0+4 u10+6 u100+14 f138+2 ");
}

static const struct damage {
    int version;
    uint16_t offset, value;
    const char *cause;
} damages[] = {
    {HEAP16_MSC_600, 0, 0, "descriptor has been overwritten"},
    {HEAP16_MSC_600, 8, 22, "rover is not on a block"},
    {HEAP16_MSC_600, 10, 4, "impossible bounds"},
    {HEAP16_MSC_600, 20, 5000, "5000 bytes runs past the end marker"},
    {HEAP16_MSC_600, 1022, 0, "end marker is gone"},
    {HEAP16_MSC_510, 8, 0, "a link leads to no segment"}, /* but round in a circle */
};

static void the_walker_names_each_kind_of_damage(void **state)
{
    const struct damage *row = *state;
    emu16 *m = emu16_create_fixture(&(emu16_options){.heap = "msc600-near"}, NULL);
    assert_non_null(m);
    select_version(row->version);
    const uint16_t segment = emu16_segment_of(fmalloc(1000));
    const uint16_t value = row->version == HEAP16_MSC_510 ? segment : row->value;
    set_word(m, emu16_make_far(segment, row->offset), value);
    assert_contains(blocks_of(m, "msc"), row->cause);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heapwalk_shows_free_neighbours_unmerged),
        cmocka_unit_test(heapchk_finds_an_overrun),
        cmocka_unit_test(heapchk_finds_a_damaged_descriptor),
        cmocka_unit_test(heapset_fills_free_blocks_only),
        cmocka_unit_test(heapmin_gives_back_empty_segments_and_free_tails),
        cmocka_unit_test(heapmin_lowers_the_break),
        cmocka_unit_test(the_based_calls_take_one_heap_or_all),
        cmocka_unit_test(heapadd_gives_memory_in_dgroup_to_the_near_heap),
        cmocka_unit_test(heapadd_gives_other_memory_to_the_far_heap_for_good),
        cmocka_unit_test(bheapadd_takes_a_block_of_the_heap_itself),
        cmocka_unit_test(memavl_memmax_and_freect_take_free_neighbours_as_one),
        cmocka_unit_test(a_near_free_ignores_a_pointer_below_the_heap),
        cmocka_unit_test(the_walker_accounts_for_every_byte),
    };
    add_table_rows(the_walker_names_each_kind_of_damage, damages, cause);
    return emu16_run_tests(tests, .heap = "msc600-near") + run_rows();
}
