/* Each kind of finding, through the C API, JSON, suppressions, a dump and the debugger. */
#include <string.h>

#include <jansson.h>

#include "emu16/debug.h"
#include "emu16/report.h"
#include "support/corpus.h"

#define DOS "bugs-dos-l.exe"
#define WIN16 "bugs-win16-l.exe"
#define OWNER "owner.exe"

typedef struct example {
    const char *image, *name;
    const char *option; /* or NULL */
    bool is_note;
    bool is_call;        /* a function for the test to call, in a machine with EMS */
    bool is_at_exit;     /* and so has no instruction to stop at */
    bool needs_two_runs; /* with one DLL, which no command does */
} example;

static const example examples[] = {
    [EMU16_FOUND_OVERRUN] = {DOS, .name = "into_next_block"},
    [EMU16_FOUND_UNDERRUN] = {"arrays-l-od.exe", .name = "local_below"},
    [EMU16_FOUND_USE_AFTER_FREE] = {DOS, .name = "use_after_reuse"},
    [EMU16_FOUND_USE_AFTER_REALLOC] = {DOS, .name = "use_after_realloc"},
    [EMU16_FOUND_USE_AFTER_MOVE] = {WIN16, .name = "local_moved", .option = "--hostile"},
    [EMU16_FOUND_USE_AFTER_DISCARD] = {WIN16, .name = "local_discarded"},
    [EMU16_FOUND_USE_AFTER_TASK] = {WIN16, .name = "dll_outlives_task", .needs_two_runs = true},
    [EMU16_FOUND_DOUBLE_FREE] = {DOS, .name = "double_free"},
    [EMU16_FOUND_INTERIOR_FREE] = {DOS, .name = "interior_free"},
    [EMU16_FOUND_FOREIGN_FREE] = {DOS, .name = "foreign_free"},
    [EMU16_FOUND_MISMATCHED_FREE] = {DOS, .name = "far_freed_as_near"},
    [EMU16_FOUND_LOCKED_FREE] = {WIN16, .name = "global_locked_free"},
    [EMU16_FOUND_MCB_WRITE] = {DOS, .name = "into_mcb"},
    [EMU16_FOUND_WILD_ACCESS] = {DOS, .name = "into_rom"},
    [EMU16_FOUND_NULL_POINTER] = {DOS, .name = "null_read"},
    [EMU16_FOUND_SEGMENT_WRAP] = {DOS, .name = "records_wrap"},
    [EMU16_FOUND_STACK_OVERFLOW] = {DOS, .name = "large_local_array"},
    [EMU16_FOUND_LEAK] = {DOS, .name = "lost_list", .is_at_exit = true},
    [EMU16_FOUND_REACHABLE] = {DOS, .name = "reachable_list", .is_note = true},
    [EMU16_FOUND_STALE_HANDLE] = {OWNER, .name = "deletes_twice"},
    [EMU16_FOUND_WRONG_HANDLE] = {OWNER, .name = "draws_on_pen"},
    [EMU16_FOUND_EXTRA_UNLOCK] = {OWNER, .name = "unlocks_twice"},
    [EMU16_FOUND_LEFT_LOCKED] = {OWNER, .name = "keeps_lock", .is_at_exit = true},
    [EMU16_FOUND_SELECTED_DELETE] = {OWNER, .name = "deletes_selected"},
    [EMU16_FOUND_OVERLAP] = {DOS, .name = "overlapping_memcpy"},
    [EMU16_FOUND_USE_AFTER_RETURN] = {"arrays-l-od.exe", .name = "write_after_return"},
    [EMU16_FOUND_SMASHED_RETURN] = {DOS, .name = "smashed_return"},
    [EMU16_FOUND_WILD_JUMP] = {DOS, .name = "null_call"},
    [EMU16_FOUND_STACK_SEGMENT] = {"bugs-dos-s.exe", .name = "near_pointer_to_stack"},
    [EMU16_FOUND_DANGLING_VECTOR] = {DOS, .name = "vector_left_hooked", .is_at_exit = true},
    [EMU16_FOUND_OPEN_FILE] = {DOS, .name = "file_left_open", .is_note = true},
    [EMU16_FOUND_UNINITIALISED] = {"unset-dos-l.exe", .name = "branch_on_heap"},
    [EMU16_FOUND_USE_AFTER_UNMAP] = {"swapper-dos-s.exe", .name = "use_after_unmap",
                                     .is_call = true}};

static emu16_finding_kind kind_of(const example *e)
{
    return (emu16_finding_kind)(e - examples);
}

static const char *variant_of(const example *e)
{
    return strcmp(e->image, OWNER) != 0 ? "bug" : NULL;
}

static emu16 *open_example(const example *e, const emu16_check_options *options)
{
    const char *const arguments[] = {e->name, variant_of(e), NULL};
    emu16 *m = e->needs_two_runs ? open_case(image_path("cache.dll"), NULL, NULL)
                                 : emu16_create(&(emu16_options){.program = image_path(e->image),
                                                                 .arguments = arguments,
                                                                 .drive = scratch_folder(),
                                                                 .ems_kib = e->is_call ? 256 : 0,
                                                                 .check = true},
                                                NULL);
    assert_non_null(m);
    if (e->needs_two_runs) {
        emu16_assert_ok(m, emu16_load(m, image_path(e->image), arguments));
        emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
        emu16_assert_ok(m, emu16_load(m, image_path(e->image), arguments));
    }
    if (e->option != NULL)
        emu16_assert_ok(m, emu16_set_hostile(m, true));
    emu16_assert_ok(m, emu16_configure_checker(m, options));
    if (e->is_call) {
        emu16_assert_ok(m, emu16_run_to(m, NULL));
        emu16_assert_ok(m, emu16_begin_call(m, e->name));
    }
    return m;
}

/* Its strings last as long as the process. */
static emu16_finding first_finding(const example *e, const emu16_check_options *options)
{
    emu16 *m = open_example(e, options);
    (void)emu16_run(m);
    emu16_finding finding;
    size_t index = 0;
    do
        assert_true(emu16_get_finding(m, index++, &finding));
    while (finding.kind != kind_of(e) && finding.is_note);
    assert_int_equal(finding.kind, kind_of(e));
    assert_int_equal(finding.is_note, e->is_note);
    assert_non_null(finding.where.frames[0].function);
    finding.where.frames[0].function = formatted("%s", finding.where.frames[0].function);
    emu16_destroy(m);
    return finding;
}

/* No command can run such an example. */
static void save_report_by_c_api(const example *e, const char *path)
{
    emu16 *m = open_example(e, &(emu16_check_options){0});
    emu16_report *report = emu16_start_report(m, &(emu16_report_options){.input = e->image});
    assert_non_null(report);
    emu16_end_report(report, emu16_run(m));
    assert_int_equal(emu16_save_reports(&report, 1, EMU16_REPORT_JSON, path, NULL), EMU16_OK);
    emu16_free_report(report);
    emu16_destroy(m);
}

static void save_report_by_command(const example *e, const char *path)
{
    const command_result run =
        run_emu16("run", "--check", e->option != NULL ? e->option : "--check", "--json", path,
                  image_path(e->image), e->name, variant_of(e));
    assert_int_equal(run.status == 0, e->is_note);
}

static void json_agrees_with_the_c_api(void **state)
{
    const example *e = *state;
    const emu16_finding finding = first_finding(e, &(emu16_check_options){0});
    const char *path = scratch_path(formatted("%s.json", e->name));
    if (e->needs_two_runs || e->is_call)
        save_report_by_c_api(e, path);
    else
        save_report_by_command(e, path);
    json_t *report = json_load_file(path, 0, NULL);
    const char *kind;
    const char *message;
    int is_error;
    json_t *stack;
    json_t *findings;
    assert_int_equal(json_unpack(report, "{s:[{s:{s:o}}]}", "runs", "check", "findings", &findings),
                     0);
    size_t index = 0;
    do
        assert_int_equal(json_unpack(json_array_get(findings, index++), "{s:s, s:s, s:b, s:o}",
                                     "kind", &kind, "message", &message, "is_error", &is_error,
                                     "stack", &stack),
                         0);
    while (!is_error && !e->is_note);
    assert_string_equal(kind, emu16_finding_kind_name(finding.kind));
    assert_int_equal(strlen(message), strlen(finding.message));
    assert_int_equal(is_error, !e->is_note);
    assert_int_equal(json_array_size(stack), finding.where.count);
    json_decref(report);
}

static void a_suppression_leaves_it_out(void **state)
{
    const example *e = *state;
    const emu16_finding finding = first_finding(e, &(emu16_check_options){0});
    const char *rule = formatted("%s: %s\n", emu16_finding_kind_name(finding.kind),
                                 finding.where.frames[0].function);
    emu16 *m = open_example(e, &(emu16_check_options){.suppressions = scratch_text("s", rule)});
    emu16_set_budget(m, 2000000);
    (void)emu16_run(m);
    assert_true(emu16_check_totals_of(m).suppressed != 0);
    emu16_finding other;
    for (size_t i = 0; emu16_get_finding(m, i, &other); i++)
        assert_false(other.kind == finding.kind &&
                     other.where.frames[0].address == finding.where.frames[0].address);
    emu16_destroy(m);
}

static void a_dump_holds_its_report(void **state)
{
    const example *e = *state;
    const char *path = scratch_path(formatted("%s.dump", e->name));
    const emu16_finding finding = first_finding(e, &(emu16_check_options){.dump = path});
    emu16 *saved = emu16_open_dump(path, NULL);
    assert_int_equal(saved == NULL, e->is_note);
    if (saved != NULL)
        assert_contains(emu16_dump_note(saved), finding.message);
    emu16_destroy(saved);
}

static void the_debugger_stops_at_it(void **state)
{
    const example *e = *state;
    const emu16_finding finding = first_finding(e, &(emu16_check_options){0});
    emu16 *m = open_example(e, &(emu16_check_options){.stop = true});
    emu16_debugger *d = emu16_create_debugger(m, NULL);
    assert_non_null(d);
    const emu16_pause pause = emu16_debug_move(d, EMU16_CONTINUE, false);
    const emu16_registers r = emu16_get_registers(m);
    if (e->is_note || e->is_at_exit) {
        assert_int_equal(pause.status, EMU16_EXITED);
        emu16_assert_finding(m, finding.kind, NULL);
    } else {
        assert_int_equal(pause.status, e->needs_two_runs ? EMU16_FAULT : EMU16_FINDING);
        if (finding.instruction[0] != '\0')
            assert_int_equal(emu16_make_far(r.cs, r.ip), finding.where.frames[0].address);
    }
    emu16_destroy_debugger(d);
    emu16_destroy(m);
}

static void no_kind_lacks_an_example(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_non_null(examples[i].image);
    assert_string_equal(emu16_finding_kind_name((emu16_finding_kind)COUNT_OF(examples)),
                        emu16_finding_kind_name((emu16_finding_kind)(COUNT_OF(examples) + 1)));
}

int main(void)
{
    add_row(no_kind_lacks_an_example, examples, "all");
    for (const example *e = examples; e < examples + COUNT_OF(examples); e++) {
        const char *kind = emu16_finding_kind_name(kind_of(e));
        add_row(json_agrees_with_the_c_api, e, "%s", kind);
        add_row(a_suppression_leaves_it_out, e, "%s", kind);
        add_row(a_dump_holds_its_report, e, "%s", kind);
        add_row(the_debugger_stops_at_it, e, "%s", kind);
    }
    return run_rows();
}
