#include "support/corpus.h"

const corpus_case heap_cases[] = {
    {"overrun_into_slack", EMU16_FOUND_OVERRUN, .words = "0 bytes after the 9-byte block"},
    {"overrun_into_header", EMU16_FOUND_OVERRUN, .words = "0 bytes after the 14-byte block"},
    {"overread", EMU16_FOUND_OVERRUN, .words = "2-byte read"},
    {"straddling_write", EMU16_FOUND_OVERRUN, .words = "runs 1 byte past the 5-byte block"},
    {"straddling_read", EMU16_FOUND_OVERRUN, .words = "runs 1 byte past the 5-byte block"},
    {"underrun", EMU16_FOUND_UNDERRUN, .words = "1 byte before the 14-byte block"},
    {"overrun_in_strcpy", EMU16_FOUND_OVERRUN, .culprit = "strcpy", .words = "12-byte block"},
    {"far_overrun", EMU16_FOUND_OVERRUN, .words = "1001-byte block"},
    {"near_overrun", EMU16_FOUND_OVERRUN, .words = "1001-byte block"},
    {"shrunk_overrun", EMU16_FOUND_OVERRUN, .words = "19 bytes after the 50-byte block"},
    {"table_past_64k", EMU16_FOUND_OVERRUN, .words = "14464-byte block"},
    {"use_after_free", EMU16_FOUND_USE_AFTER_FREE, .words = "read"},
    {"use_after_reuse", EMU16_FOUND_USE_AFTER_FREE, .words = "write"},
    {"use_after_realloc", EMU16_FOUND_USE_AFTER_REALLOC, .words = "3 bytes into the 10-byte"},
    {"double_free", EMU16_FOUND_DOUBLE_FREE, .culprit = "free"},
    {"realloc_after_free", EMU16_FOUND_DOUBLE_FREE, .culprit = "realloc"},
    {"interior_free", EMU16_FOUND_INTERIOR_FREE, .words = "4 bytes into the 20-byte block"},
    {"foreign_free", EMU16_FOUND_FOREIGN_FREE, .culprit = "free"},
    {"far_freed_as_near", EMU16_FOUND_MISMATCHED_FREE, .words = "20-byte block"},
    {"null_near_write", EMU16_FOUND_NULL_POINTER, .words = "near"},
    {"null_far_write", EMU16_FOUND_NULL_POINTER, .words = "far"},
    {"deep_recursion", EMU16_FOUND_STACK_OVERFLOW, .culprit = "descend"},
    {"large_local_array", EMU16_FOUND_STACK_OVERFLOW, .culprit = "huge_frame"},
    {"lost_list", EMU16_FOUND_LEAK, .culprit = "make_list", .words = "in 3 blocks"},
    {"lost_buffer", EMU16_FOUND_LEAK, .words = "20000-byte block"},
    {"reachable_list", EMU16_FOUND_REACHABLE, .culprit = "make_list", .words = "in 3 blocks"},
    {"error_path_leak", EMU16_FOUND_LEAK, .culprit = "read_line", .words = "blocks are lost"},
    {"pool_overrun", EMU16_FOUND_OVERRUN, .words = "10-byte block"},
    {"pool_use_after_free", EMU16_FOUND_USE_AFTER_FREE, .words = "10-byte block"},
    {"into_next_block", EMU16_FOUND_OVERRUN, .words = "30 bytes after the 128-byte block"},
    {"overrun_after_refusal", EMU16_FOUND_OVERRUN, .words = "30 bytes after the 128-byte block"},
    {"large_use_after_reuse", EMU16_FOUND_USE_AFTER_FREE, .words = "12000-byte block"},
    {"overlapping_memcpy", EMU16_FOUND_OVERLAP, .culprit = "memcpy", .words = "16 bytes"},
    {"overlapping_strcpy", EMU16_FOUND_OVERLAP, .culprit = "strcpy", .words = "4 bytes"},
    {"null_read", EMU16_FOUND_NULL_POINTER, .words = "2-byte read"},
    {"null_followed", EMU16_FOUND_NULL_POINTER, .words = "read"},
    {"smashed_return", EMU16_FOUND_SMASHED_RETURN, .culprit = "fill_bytes",
     .words = "of smashed_return"},
    {"churn_then_fill", .has_no_bug = true},
    {"odd_structure_passed", .has_no_bug = true},
    {0}};

emu16 *open_case(const char *program, const char *name, const char *variant)
{
    emu16_error error;
    emu16 *m = emu16_create(&(emu16_options){.program = program,
                                             .arguments = (const char *[]){name, variant, NULL},
                                             .drive = scratch_folder(),
                                             .check = true},
                            &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    return m;
}

static emu16 *run_case(const char *program, const corpus_case *entry, const char *variant,
                       bool is_screened)
{
    static const char *const pool[] = {"pool_get=malloc", "pool_put=free", NULL};
    emu16 *m = open_case(program, entry->name, variant);
    const emu16_check_options options = {.stop = true,
                                         .allocators =
                                             strncmp(entry->name, "pool", 4) == 0 ? pool : NULL,
                                         .ignore_uninitialised = is_screened};
    emu16_assert_ok(m, emu16_configure_checker(m, &options));
    if (entry->is_hostile)
        emu16_assert_ok(m, emu16_set_hostile(m, true));
    (void)emu16_run(m);
    return m;
}

typedef struct corpus_row {
    const char *image;
    path_finder *path_of;
    const corpus_case *entry;
} corpus_row;

static void the_twin_is_clean(void **state)
{
    const corpus_row *row = *state;
    const char *program = row->path_of(row->image);
    const corpus_case *entry = row->entry;
    emu16 *m = run_case(program, entry, NULL, false);
    emu16_finding finding;
    if (emu16_get_finding(m, 0, &finding) &&
        !(entry->leaves_file_open && finding.kind == EMU16_FOUND_OPEN_FILE &&
          emu16_check_totals_of(m).findings == 1))
        fail_msg("%s, twin of %s: %s", program, entry->name, finding.message);
    if (emu16_exit_code(m) != 0 || strstr(emu16_output(m, 1), "done") == NULL)
        fail_msg("%s, twin of %s: %s", program, entry->name, emu16_last_error(m)->message);
    emu16_destroy(m);
}

static bool has_frame(const emu16_stack *stack, const char *function)
{
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->frames[i].function != NULL && strcmp(stack->frames[i].function, function) == 0)
            return true;
    }
    return false;
}

static void assert_bug_found(const corpus_row *row, bool is_screened)
{
    const char *program = row->path_of(row->image);
    const corpus_case *entry = row->entry;
    emu16 *m = run_case(program, entry, "bug", is_screened);
    emu16_finding finding = {.message = "nothing was found"};
    /* Deep recursion pushes the case's own frame out of the backtrace. */
    if (!emu16_get_finding(m, 0, &finding) || finding.kind != entry->kind ||
        !(has_frame(&finding.where, entry->name) || finding.where.count == EMU16_MAX_FRAMES) ||
        (entry->culprit != NULL && !has_frame(&finding.where, entry->culprit)) ||
        (entry->words != NULL && strstr(finding.message, entry->words) == NULL))
        fail_msg("%s, %s: %s in %s: %s", program, entry->name,
                 emu16_finding_kind_name(finding.kind), finding.where.frames[0].function,
                 finding.message);
    emu16_destroy(m);
}

/* Without uninitialised values, busy blocks are screened instead of previewed. */
static void the_bug_is_found(void **state)
{
    const corpus_row *row = *state;
    assert_bug_found(row, false);
    if (row->entry->kind != EMU16_FOUND_UNINITIALISED)
        assert_bug_found(row, true);
}

void add_cases(const char *image, path_finder *path_of, const corpus_case *cases)
{
    for (; cases->name != NULL; cases++) {
        const corpus_row *row = kept_row(corpus_row, image, path_of, cases);
        add_row(the_twin_is_clean, row, "%s, %s", image, cases->name);
        if (!cases->has_no_bug)
            add_row(the_bug_is_found, row, "%s, %s", image, cases->name);
    }
}

void add_named_heap_rows(CMUnitTestFunction test, const char *name)
{
    static const struct {
        const char *image, *heaps;
    } targets[] = {{"everyheap-dos-l.exe", "fdhmns56"}, {"everyheap-win16-l.exe", "fdhmnsb"}};

    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        for (const char *letter = targets[i].heaps; *letter != '\0'; letter++)
            add_named_row(test, kept_row(heap_row, targets[i].image, formatted("%c", *letter)),
                          name, formatted("%s, %c", targets[i].image, *letter));
    }
}
