/* The walker for the heaps of Open Watcom's C library. */
#include "base/array.h"
#include "emu16/cmocka.h"
#include "support/rows.h"
#include "support/support.h"

static unsigned count_used(const emu16_survey *survey, uint32_t size)
{
    unsigned count = 0;
    for (const emu16_block *b = survey->blocks; b < survey->blocks + survey->block_count; b++)
        count += b->used && b->size >= size && b->size < size + 4 && strcmp(b->heap, "watcom") == 0;
    return count;
}

static const char *const variants[] = {"dos-s", "dos-l", "win16-s", "win16-l"};

static void near_and_far_blocks_are_found_and_damage_is_placed(void **state)
{
    const char *variant = *state;
    const char *program = stock_image_path(formatted("stock_subject-%s.exe", variant));
    emu16 *m = make_machine(&(emu16_options){.program = program});
    emu16_assert_heap_intact(m);
    emu16_assert_ok(m, emu16_run_to(m, "finished"));
    emu16_survey survey;
    emu16_assert_ok(m, emu16_take_survey(m, &survey));
    assert_int_equal(count_used(&survey, 3000), 30);
    assert_int_equal(count_used(&survey, 302), 9); /* on Win16, inside a local block */
    emu16_free_survey(&survey);

    emu16_far blocks[2];
    emu16_assert_ok(m, emu16_read_variable(m, "far_blocks", blocks, sizeof blocks));
    emu16_assert_ok(m, emu16_write(m, blocks[1] - 2, "\0", 2));
    assert_contains(emu16_expect_heap_intact(m),
                    formatted("the watcom heap is damaged at %04X:%04X", blocks[1] >> 16,
                              (blocks[1] & 0xFFFF) - 2));
    emu16_destroy(m);
}

int main(void)
{
    add_string_rows(near_and_far_blocks_are_found_and_damage_is_placed, variants);
    return run_rows();
}
