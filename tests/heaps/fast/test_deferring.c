/* The quick lists: what they speed up, and that they keep no memory from anybody. */
#include "heaps.h"

/* malloc's heap, once it has had to search, which is what lets free defer. */
static emu16 *deferring(void **state)
{
    emu16 *m = *state;
    heap_malloc(m, PLAIN, 20);
    heap_free(m, PLAIN, heap_malloc(m, PLAIN, 300));
    const emu16_far wall = heap_malloc(m, PLAIN, 300);
    heap_malloc(m, PLAIN, 20);
    heap_free(m, PLAIN, wall);
    for (int i = 0; i < 15; i++)
        heap_malloc(m, PLAIN, 20);
    return m;
}

static uint16_t call_plain(emu16 *m, const char *near_name, const char *far_name)
{
    return call_for_word(m, emu16_model_of(m) == 's' ? near_name : far_name);
}

/* Frees three neighbours of 30 bytes, of which none merges, and returns the middle one. */
static emu16_far defer_three(emu16 *m, emu16_far blocks[3])
{
    for (int i = 0; i < 3; i++)
        blocks[i] = heap_malloc(m, PLAIN, 30);
    const uint32_t holes = heap_totals_of(m).free_blocks;
    for (int i = 0; i < 3; i++)
        heap_free(m, PLAIN, blocks[i]);
    assert_int_equal(heap_totals_of(m).free_blocks, holes + 3);
    return blocks[1];
}

static void the_block_freed_last_is_used_first(void **state)
{
    emu16 *m = deferring(state);
    emu16_far blocks[3];
    defer_three(m, blocks);
    for (int i = 2; i >= 0; i--)
        assert_int_equal(heap_malloc(m, PLAIN, 30), blocks[i]);
    emu16_assert_heap_intact(m);
}

static void a_long_run_of_frees_leaves_none_deferred(void **state)
{
    enum {
        COUNT = 1000,
        STRIDE = 389 /* a prime, so the blocks are freed once each and out of order */
    };
    emu16 *m = deferring(state);
    const uint32_t holes = heap_totals_of(m).free_blocks;
    emu16_far blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        blocks[i] = heap_malloc(m, PLAIN, (uint16_t)(10 + i % 30));
    for (int i = 0; i < COUNT; i++)
        heap_free(m, PLAIN, blocks[i * STRIDE % COUNT]);
    assert_uint_in_range(heap_totals_of(m).free_blocks, 1, holes + 1);
}

static void a_block_grows_over_deferred_neighbours(void **state)
{
    emu16 *m = deferring(state);
    const emu16_far block = heap_malloc(m, PLAIN, 30);
    emu16_far above[3];
    defer_three(m, above);
    heap_malloc(m, PLAIN, 20);
    assert_int_equal(heap_call(m, PLAIN, "_expand", block, 126).pointer, block);
    emu16_assert_heap_intact(m);
}

static void deferred_blocks_merge_before_a_request_fails(void **state)
{
    emu16 *m = deferring(state);
    emu16_far blocks[6];
    for (int i = 0; i < 6; i++)
        blocks[i] = heap_malloc(m, PLAIN, 30);
    exhaust(m, PLAIN, 2000);
    exhaust(m, PLAIN, 30);
    heap_free(m, PLAIN, blocks[4]);
    assert_int_equal(heap_realloc(m, PLAIN, blocks[3], 62), blocks[3]);
    heap_free(m, PLAIN, blocks[0]);
    heap_free(m, PLAIN, blocks[1]);
    assert_int_equal(heap_malloc(m, PLAIN, 62), blocks[0]);
}

/* Runs of every length take the lists through filling, draining and being left behind. */
static void random_runs_keep_every_block_whole(void **state)
{
    enum {
        SLOTS = 1500
    };
    emu16 *m = *state;
    emu16_far blocks[SLOTS] = {0};
    uint16_t sizes[SLOTS] = {0};
    uint32_t seed = 1;
    const uint32_t most = emu16_model_of(m) == 's' ? 300 : 3000;
    for (int run = 0; run < 120; run++) {
        const uint32_t frees_in_ten = random_below(&seed, 11);
        const uint32_t stride = 1 + random_below(&seed, 3) * 388;
        uint32_t slot = random_below(&seed, SLOTS);
        for (uint32_t left = 1U << random_below(&seed, 11); left != 0; left--) {
            slot = (slot + stride) % SLOTS;
            if (blocks[slot] != 0)
                assert_block_holds(m, blocks[slot], sizes[slot], (uint8_t)slot);
            const uint32_t size = 1 + random_below(&seed, random_below(&seed, 20) == 0 ? most : 40);
            sizes[slot] = random_below(&seed, 10) < frees_in_ten ? 0 : (uint16_t)size;
            if (sizes[slot] != 0) {
                blocks[slot] = heap_realloc(m, PLAIN, blocks[slot], sizes[slot]);
                fill_block(m, blocks[slot], sizes[slot], (uint8_t)slot);
            } else {
                heap_free(m, PLAIN, blocks[slot]);
                /* A far segment may have gone back to the system, and then this would be wrong. */
                if (emu16_model_of(m) == 's')
                    heap_free(m, PLAIN, blocks[slot]);
                blocks[slot] = 0;
            }
        }
        emu16_assert_heap_intact(m);
        assert_true(call_plain(m, "_nheapchk", "_fheapchk") <= HEAPEMPTY);
    }
    for (int slot = 0; slot < SLOTS; slot++)
        heap_free(m, PLAIN, blocks[slot]);
    call_plain(m, "_nheapmin", "_fheapmin");
    assert_int_equal(heap_totals_of(m).free_blocks, 0);
}

static void both_walkers_see_damage_to_a_deferred_block(void **state)
{
    emu16 *m = deferring(state);
    emu16_far blocks[3];
    const emu16_far block = defer_three(m, blocks);
    for (int offset = -2; offset <= 0; offset += 2) {
        const emu16_far at = emu16_far_add(block, offset);
        const uint16_t good = word_at(m, at);
        fill_block(m, at, 2, 0x76);
        assert_int_equal(call_plain(m, "_nheapchk", "_fheapchk"), HEAPBADNODE);
        assert_walker_sees_damage(m);
        set_word(m, at, good);
    }
    assert_int_equal(call_plain(m, "_nheapchk", "_fheapchk"), HEAPOK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_block_freed_last_is_used_first),
        cmocka_unit_test(a_long_run_of_frees_leaves_none_deferred),
        cmocka_unit_test(a_block_grows_over_deferred_neighbours),
        cmocka_unit_test(deferred_blocks_merge_before_a_request_fails),
        cmocka_unit_test(random_runs_keep_every_block_whole),
        cmocka_unit_test(both_walkers_see_damage_to_a_deferred_block),
    };
    return run_on_images(tests, "fast_family", "dos-s", "dos-l", "win16-s", "win16-l");
}
