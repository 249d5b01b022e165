/* Surveys of the guest's memory, and their text. */
#include "base/array.h"
#include "inspect/survey.h"
#include "support/subject.h"

static emu16_survey survey_of(emu16 *m)
{
    emu16_survey survey;
    emu16_assert_ok(m, emu16_take_survey(m, &survey));
    for (const emu16_usage *u = survey.segments; u < survey.segments + survey.segment_count; u++)
        assert_int_equal(u->used + u->free + u->overhead + u->other, u->segment.size);
    return survey;
}

static survey_owner owner_of(emu16 *m, const emu16_survey *survey, emu16_far pointer)
{
    emu16_address address;
    assert_true(emu16_resolve(m, pointer, &address));
    return survey_owner_of(survey, address);
}

static emu16_far allocate(emu16 *m, unsigned size)
{
    return emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(size)));
}

static bool add_up_used(void *context, const emu16_block *block)
{
    *(uint32_t *)context += block->used ? block->size : 0;
    return true;
}

static bool stop_at_once(void *context, const emu16_block *block)
{
    (void)block;
    ++*(uint32_t *)context;
    return false;
}

static void usage_counts_each_block_once(void **state)
{
    emu16 *m = *state;
    emu16_far blocks[3];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = allocate(m, 600);
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(blocks[1])));

    emu16_survey survey = survey_of(m);
    const emu16_usage *usage = owner_of(m, &survey, blocks[0]).usage;
    assert_string_equal(usage->heap, "fast");
    assert_int_equal(usage->used_blocks, 2);
    assert_true(usage->used >= 1200 && usage->used <= 1232);
    assert_true(usage->largest_hole >= 600 && usage->largest_hole <= usage->free);
    assert_int_not_equal(usage->overhead, 0);
    assert_false(owner_of(m, &survey, blocks[1]).block->used);
    emu16_free_survey(&survey);
}

static void a_walk_can_keep_to_one_segment_or_end_early(void **state)
{
    emu16 *m = *state;
    const emu16_far first = allocate(m, 40000);
    allocate(m, 40000);
    emu16_survey survey = survey_of(m);
    uint32_t here = 0;
    uint32_t everywhere = 0;
    uint32_t visits = 0;
    const emu16_segment *segment = &owner_of(m, &survey, first).usage->segment;
    emu16_assert_ok(m, emu16_each_block(m, segment, add_up_used, &here));
    emu16_assert_ok(m, emu16_each_block(m, NULL, add_up_used, &everywhere));
    emu16_assert_ok(m, emu16_each_block(m, NULL, stop_at_once, &visits));
    assert_true(here >= 40000 && here <= 40032);
    assert_int_equal(everywhere, 2 * here);
    assert_int_equal(visits, 1);
    emu16_free_survey(&survey);
}

static const char *owner_text(emu16 *m, emu16_far pointer)
{
    text_buffer text = {0};
    emu16_survey survey = survey_of(m);
    emu16_write_owner(m, &survey, pointer, text_buffer_writer(&text));
    emu16_free_survey(&survey);
    return take_text(&text);
}

static void an_address_is_traced_to_its_block_or_symbol(void **state)
{
    emu16 *m = *state;
    const emu16_far block = allocate(m, 600);
    assert_contains(owner_text(m, block), "is the start of a used block of 6");
    assert_contains(owner_text(m, block + 5), "is 5 bytes into a used block");
    assert_contains(owner_text(m, block - 1), "is 1 byte before a used block");
    assert_contains(owner_text(m, block),
                    formatted("at %04X:%04X (fast heap), at offset", emu16_segment_of(block),
                              emu16_offset_of(block)));
    emu16_symbol score;
    emu16_assert_ok(m, emu16_find_symbol(m, "score", &score));
    assert_contains(owner_text(m, score.address + 1), " score+1 is at offset");
    assert_contains(owner_text(m, score.address), "of program segment");
    assert_contains(owner_text(m, 0),
                    emu16_target_of(m) == EMU16_TARGET_DOS ? "outside every" : "not a valid");
}

static void changes_name_what_came_and_went(void **state)
{
    emu16 *m = *state;
    const emu16_far kept = allocate(m, 600);
    const emu16_far freed = allocate(m, 700);
    allocate(m, 800);
    emu16_survey before = survey_of(m);
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(freed)));
    emu16_assert_not_null(emu16_call(m, "realloc", EMU16_PTR(kept), EMU16_U16(200)));
    const uint16_t segment = emu16_call(m, "take_segment", EMU16_U32(4096)).u16;
    emu16_survey after = survey_of(m);

    text_buffer buffer = {0};
    assert_int_equal(emu16_write_changes(&after, &after, text_buffer_writer(&buffer)), 0);
    assert_int_equal(emu16_write_changes(&before, &after, text_buffer_writer(&buffer)), 3);
    const char *text = take_text(&buffer);
    assert_contains(text, formatted("- block %04X:%04X, 7", freed >> 16, freed & 0xFFFF));
    assert_contains(text, formatted("~ block %04X:%04X, 2", kept >> 16, kept & 0xFFFF));
    assert_contains(text, formatted("+ segment %04X, 4096 bytes\n", segment));
    emu16_free_survey(&before);
    emu16_free_survey(&after);
}

static void the_map_draws_heaps_and_folds_equal_segments(void **state)
{
    emu16 *m = *state;
    const emu16_far first = allocate(m, 20000);
    allocate(m, 20000);
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(first)));
    for (int i = 0; i < 100; i++)
        assert_int_not_equal(emu16_call(m, "take_segment", EMU16_U32(64)).u16, 0);

    emu16_survey survey = survey_of(m);
    text_buffer buffer = {0};
    emu16_write_segment_map(&survey, text_buffer_writer(&buffer));
    const char *text = take_text(&buffer);
    assert_contains(text, "size     used     free blocks     hole  map\n");
    assert_contains(text, "......");
    assert_contains(text, "######");
    assert_contains(text, "and 99 more like it");
    emu16_write_blocks(owner_of(m, &survey, first).usage, text_buffer_writer(&buffer));
    assert_contains(take_text(&buffer), "free   fast\n");
    emu16_free_survey(&survey);
}

static void eight_thousand_segments_are_surveyed(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_segment_count(m);
    for (int i = 0; i < 8000; i++)
        assert_int_not_equal(emu16_call(m, "take_segment", EMU16_U32(32)).u16, 0);
    emu16_survey survey = survey_of(m);
    unsigned selectors = 0;
    for (size_t i = 0; i < survey.segment_count; i++)
        selectors += survey.segments[i].segment.selectors;
    emu16_assert_selectors(m, selectors);
    emu16_assert_segments(m, before + 8000);
    emu16_free_survey(&survey);
}

int main(void)
{
    const struct CMUnitTest anywhere[] = {cmocka_unit_test(usage_counts_each_block_once)};
    const struct CMUnitTest far_heap[] = {
        cmocka_unit_test(usage_counts_each_block_once),
        cmocka_unit_test(a_walk_can_keep_to_one_segment_or_end_early),
        cmocka_unit_test(an_address_is_traced_to_its_block_or_symbol),
        cmocka_unit_test(changes_name_what_came_and_went),
        cmocka_unit_test(the_map_draws_heaps_and_folds_equal_segments),
    };
    const struct CMUnitTest many[] = {cmocka_unit_test(eight_thousand_segments_are_surveyed)};
    /* In the small model the heap lies inside the program's block, or inside a local block. */
    return emu16_run_tests(anywhere, .heap = "fast", .model = 's') +
           emu16_run_tests(anywhere, .heap = "fast", .model = 's', .target = EMU16_TARGET_WIN16) +
           emu16_run_tests(far_heap, .program = DOS_SUBJECT) +
           emu16_run_tests(far_heap, .program = WIN16_SUBJECT) +
           emu16_run_tests(many, .program = WIN16_SUBJECT);
}
