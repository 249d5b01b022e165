/* --json and --html. */
#include <string.h>

#include "base/array.h"
#include "reading.h"
#include "report/own_frame.h"
#include "samples.h"
#include "support/subject.h"

/* The index of the first site whose frame number `depth` is in `function`. */
static json_int_t site_in(const json_t *run, size_t depth, const char *function)
{
    const json_t *site;
    EACH(site, member(run, "sites"))
    {
        const json_t *name =
            json_object_get(json_array_get(member(site, "stack"), depth), "function");
        if (name != NULL && strcmp(json_string_value(name), function) == 0)
            return (json_int_t)site_index;
    }
    fail_msg("no site is in %s", function);
    return -1;
}

/* Blocks, and segments that are a block, from one site. */
static unsigned count_from_site(const json_t *frame, json_int_t site)
{
    unsigned count = 0;
    const json_t *segment;
    const json_t *block;
    EACH(segment, member(frame, "segments"))
    {
        count += number(segment, "site") == site;
        EACH(block, member(segment, "blocks"))
        count += column(block, 2) == site;
    }
    return count;
}

static void assert_site(const json_t *run, json_int_t index, int bytes, int blocks, int at_end)
{
    const json_t *site = json_array_get(member(run, "sites"), (size_t)index);
    assert_int_equal(number(site, "bytes_at_peak"), bytes);
    assert_int_equal(number(site, "blocks_at_peak"), blocks);
    assert_int_equal(number(site, "bytes_at_end"), at_end);
    assert_int_equal(count_from_site(frame_labelled(run, "peak"), index), blocks);
}

static void a_programs_peak_is_shared_out_by_call_site(void **state)
{
    (void)state;
    const char *const programs[] = {"subject-dos-l.exe", "subject-win16-l.exe"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        assert_int_equal(
            run_emu16("run", "--memory", "640", "--json", "r.json", image_path(programs[i])).status,
            3);
        const json_t *run = load_run();
        const json_t *totals = member(run, "totals");
        assert_int_equal(number(member(run, "outcome"), "exit_code"), 3);
        assert_int_equal(number(totals, "operations"), 60);
        assert_int_equal(number(totals, "failures"), 1);
        assert_int_equal(number(totals, "peak_live_bytes"), 3000 + 1000 + 4096);
        assert_int_equal(number(totals, "live_bytes"), 49 * 20 + 500);
        assert_int_equal(number(totals, "peak_selectors") > 0, i == 1);
        assert_site(run, site_in(run, 1, "load_levels"), 3000, 3, 0);
        assert_site(run, site_in(run, 1, "add_names"), 1000, 50, 980);
        assert_int_equal(count_from_site(frame_labelled(run, "end"), site_in(run, 1, "add_names")),
                         49);
        assert_site(run, site_in(run, 1, "take_segment"), 4096, 1, 0);
    }
}

static void a_fault_is_reported_too(void **state)
{
    (void)state;
    const char *program = image_path("subject-dos-l.exe");
    assert_int_equal(run_emu16("run", "--json", "r.json", program, "fault").status, 123);
    const json_t *outcome = member(load_run(), "outcome");
    assert_string_equal(text(outcome, "status"), "fault");
    assert_contains(text(outcome, "message"), "divide error");
}

static void a_runaway_is_reported_with_its_place(void **state)
{
    (void)state;
    const char *loop = scratch_file("loop.com", "\xEB\xFE", 2);
    assert_int_equal(
        run_emu16("run", "--max-instructions", "1000", "--json", "r.json", loop).status, 124);
    assert_contains(text(member(load_run(), "outcome"), "message"), "budget ran out at ");
}

static void without_a_heap_requests_to_the_system_count(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", "--allocator=none", "--json", "r.json",
                               scratch_copy("bare.exe", image_path("subject-dos-l.exe")))
                         .status,
                     3);
    const json_t *run = load_run();
    assert_true(json_is_false(member(run, "sees_malloc")));
    assert_true(number(member(run, "totals"), "peak_live_bytes") >= 3000 + 1000 + 4096);
}

static void a_replay_names_each_blocks_line(void **state)
{
    (void)state;
    const char *trace =
        scratch_text("t.trace", "a 1 100\na 2 3000\n\nr 1 200\nf 2\na 3 700000\nf 3\n");
    const command_result result = run_emu16("replay", "--json", "r.json", trace);
    const json_t *run = load_run();
    const json_t *totals = member(run, "totals");
    assert_string_equal(text(run, "heap"), "fast");
    assert_int_equal(number(totals, "peak_live_bytes"), 3200);
    assert_int_equal(number(totals, "failures"), 1);
    assert_contains(result.out,
                    formatted("%lld at peak (bytes", number(totals, "peak_held_bytes")));

    json_int_t line = 0;
    const json_t *segment;
    const json_t *block;
    EACH(segment, member(frame_labelled(run, "end"), "segments"))
    EACH(block, member(segment, "blocks"))
    line = line * 10 + column(block, 3);
    assert_int_equal(line, 4);
    assert_int_equal(number(totals, "operations"), 6); /* the last one does nothing */
}

static void compare_has_a_run_for_each_heap(void **state)
{
    (void)state;
    const command_result result =
        run_emu16("compare", "--json", "r.json", trace_of_many_blocks(100));
    assert_int_equal(result.status, 0);
    const json_t *runs = load_runs();
    const json_t *run;
    assert_true(json_array_size(runs) > 1);
    EACH(run, runs)
    {
        assert_contains(result.out, formatted("\n%s ", text(run, "heap")));
        assert_int_equal(number(member(run, "totals"), "operations"), 200);
        assert_true(number(frame_labelled(run, "peak"), "held_bytes") > 0);
    }
}

static void a_large_run_is_coarsened_to_fit(void **state)
{
    (void)state;
    const char *trace = trace_of_many_blocks(40000);
    assert_int_equal(run_emu16("replay", "--target", "win16", "--html", "r.html", trace).status, 0);
    size_t size;
    const char *page = file_contents(scratch_path("r.html"), &size);
    assert_true(size < 5000000);

    const char *data = strstr(page, "{\"format\"");
    scratch_file("r.json", data, (size_t)(strstr(data, "</script>") - data));
    const json_t *run = load_run();
    assert_true(json_array_size(member(run, "frames")) >= 24);
    assert_true(json_array_size(member(run, "timeline")) <= 2620);
    assert_non_null(strstr(data, "\"groups\":[["));
}

static void names_stay_text_and_the_page_loads_nothing(void **state)
{
    (void)state;
    assert_int_equal(
        run_emu16("run", "--json", "r.json", "--html", "r.html", program_with_markup()).status, 3);
    site_in(load_run(), 1, MARKUP);
    const char *page = file_contents(scratch_path("r.html"), NULL);
    assert_contains(page, "\\u003c/script>\\u003cimg");
    assert_null(strstr(page, "<img"));
    assert_null(strstr(page, "<b>"));
    assert_null(strstr(page, "innerHTML"));
    assert_contains(page, "default-src 'none'");
}

static const char *function_at(const json_t *finding, const char *stack, size_t depth)
{
    return text(json_array_get(member(finding, stack), depth), "function");
}

static void the_checkers_findings_are_listed(void **state)
{
    (void)state;
    const char *bugs = image_path("bugs-dos-l.exe");
    assert_int_equal(
        run_emu16("run", "--check", "--json", "r.json", bugs, "use_after_free", "bug").status, 123);
    const json_t *check = member(load_run(), "check");
    const json_t *finding = json_array_get(member(check, "findings"), 0);
    assert_int_equal(number(check, "errors"), 1);
    assert_string_equal(text(finding, "kind"), "use-after-free");
    assert_true(json_is_true(member(finding, "is_error")));
    assert_string_equal(function_at(finding, "stack", 0), "use_after_free");
    assert_string_equal(function_at(finding, "freed", 1), "use_after_free");
    assert_string_equal(function_at(finding, "allocated", 1), "use_after_free");

    assert_int_equal(run_emu16("run", "--json", "r.json", bugs, "use_after_free", "bug").status, 0);
    assert_true(json_is_null(member(load_run(), "check")));
}

static void a_page_shows_the_first_findings_and_the_json_all(void **state)
{
    (void)state;
    static const char start[] = "\x31\xC0\x8E\xC0"; /* xor ax, ax; mov es, ax */
    static const char write[] = "\x26\xA2\x10\x00"; /* mov es:[10h], al */
    static const char end[] = "\xB4\x4C\xCD\x21";   /* mov ah, 4Ch; int 21h */
    char code[152][4];
    for (size_t i = 0; i < COUNT_OF(code); i++)
        memcpy(code[i], i == 0 ? start : i <= 150 ? write : end, sizeof code[i]);
    const char *program = scratch_file("nulls.com", code, sizeof code);
    assert_int_equal(
        run_emu16("run", "--check", "--json", "r.json", "--html", "r.html", program).status, 123);
    assert_int_equal(json_array_size(member(member(load_run(), "check"), "findings")), 150);
    assert_non_null(strstr(file_contents(scratch_path("r.html"), NULL), "\"omitted\":50,"));
}

static void trials_of_failure_stay_out_of_the_report(void **state)
{
    (void)state;
    const char *const programs[] = {DOS_SUBJECT, WIN16_SUBJECT};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const command_result result = run_emu16("run", "--memory", "640", "--fail-alloc", "each",
                                                "--json", "r.json", programs[i]);
        assert_contains(result.err, "tried 3 allocation sites");
        const json_t *run = load_run();
        assert_int_equal(number(member(run, "totals"), "operations"), 60);
        assert_int_equal(count_from_site(frame_labelled(run, "end"), site_in(run, 1, "add_names")),
                         49);
    }
}

static void a_report_that_cannot_be_written_is_an_error(void **state)
{
    (void)state;
    const command_result result =
        run_emu16("run", "--html", "absent/r.html", image_path("subject-dos-l.exe"));
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "cannot write absent/r.html");
}

static void the_start_is_after_dos_has_its_memory_back(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", "--json", "r.json", DOS_SUBJECT).status, 3);
    const json_t *run = load_run();
    assert_true(number(frame_labelled(run, "start"), "held_bytes") < 100000);
}

static void a_site_starts_at_the_users_function_and_quotes_its_line(void **state)
{
    (void)state;
    run_emu16("run", "--source-root", SOURCE_DIR, "--json", "r.json", DOS_SUBJECT);
    const json_t *run = load_run();
    const json_t *site = json_array_get(member(run, "sites"), site_in(run, 1, "add_names"));
    const json_t *place = json_array_get(member(site, "stack"), 0);
    assert_string_equal(text(place, "function"), "checked_malloc");
    assert_string_equal(text(site, "callee"), "malloc");
    const char *key = formatted("%s:%lld", text(place, "file"), number(place, "line"));
    const char *source = text(member(run, "source_lines"), key);
    assert_contains(source, "malloc(");
    assert_int_equal(subject_line(source), number(place, "line"));
}

static void the_librarys_frames_are_passed_over(void **state)
{
    (void)state;
    emu16_stack stack = {6,
                         {{.function = "_nmalloc"},
                          {.function = "sub_001A4"},
                          {.function = "fopen"},
                          {.function = "sub_00200"},
                          {.function = "load"},
                          {.function = "main"}}};
    assert_int_equal(own_frame_index(&stack, 1), 3);
    stack.frames[4].file = "load.c";
    assert_int_equal(own_frame_index(&stack, 1), 4);
    stack.count = 3;
    assert_int_equal(own_frame_index(&stack, 1), 1);
}

/* In the small model the program counts from DGROUP, and not from its block's paragraph. */
static void a_block_has_the_findings_address_and_is_freed_in_quarantine(void **state)
{
    (void)state;
    run_emu16("run", "--stop-at-finding", "--json", "r.json", image_path("bugs-dos-s.exe"),
              "use_after_free", "bug");
    const json_t *run = load_run();
    const char *address =
        text(json_array_get(member(member(run, "check"), "findings"), 0), "block");
    const char *const lists[] = {"blocks", "holes"};
    const char *const moments[] = {"peak", "end"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        unsigned found = 0;
        const json_t *segment;
        const json_t *row;
        EACH(segment, member(frame_labelled(run, moments[i]), "segments"))
        EACH(row, member(segment, lists[i]))
        {
            const json_int_t pointer = i == 0 ? pointer_of(segment, row) : column(row, 2);
            found +=
                strcmp(formatted("%04llX:%04llX", pointer >> 16, pointer & 0xFFFF), address) == 0;
        }
        assert_int_equal(found, 1);
    }
}

static void a_heaps_run_time_error_is_its_outcome(void **state)
{
    (void)state;
    const char *trace = scratch_text("t.trace", "a 1 8\nu 8\na 2 8\n");
    assert_int_equal(run_emu16("replay", "--heap", "tp60", "--json", "r.json", trace).status, 123);
    assert_contains(text(member(load_run(), "outcome"), "message"),
                    "line 2 gave run-time error 204");
}

static void a_childs_blocks_end_with_it(void **state)
{
    (void)state;
    scratch_copy("child.exe", DOS_SUBJECT);
    scratch_copy("child.map", image_path("subject-dos-l.map"));
    run_emu16("run", "--json", "r.json", scratch_text("twice.bat", "child\r\nchild\r\n"));
    const json_t *totals = member(load_run(), "totals");
    assert_int_equal(number(totals, "operations"), 120);
    assert_int_equal(number(totals, "peak_live_bytes"), 3000 + 1000 + 4096);
}

static void exploring_leaves_a_report_that_adds_up(void **state)
{
    (void)state;
    run_emu16("run", "--explore", "--json", "r.json", image_path("desk.exe"));
    assert_true(number(member(load_run(), "totals"), "peak_objects") > 0);
}

/* ---- Saved reports ---- */

static void a_report_of_release_0_1_0_opens_whole(void **state)
{
    (void)state;
    const char *old = FIXTURES_DIR "/reports/version-1.json";
    assert_int_equal(run_emu16("report", "--html", "r.html", old).status, 0);
    const char *data = strstr(file_contents(scratch_path("r.html"), NULL), "{\"format\"");
    scratch_file("r.json", data, (size_t)(strstr(data, "</script>") - data));
    json_t *original = json_load_file(old, 0, NULL);
    assert_int_equal(number(original, "version"), 1);
    assert_true(json_equal(load_json("r.json"), original));
    json_decref(original);
}

static void a_saved_report_gives_the_same_page(void **state)
{
    (void)state;
    run_emu16("run", "--json", "r.json", "--html", "r.html", program_with_markup());
    const char *saved = file_contents(scratch_path("r.json"), NULL);
    scratch_text("edited.json", formatted("\xEF\xBB\xBF%.*s", (int)strlen(saved) - 1, saved));
    assert_int_equal(run_emu16("report", "--html", "again.html", "edited.json").status, 0);
    assert_string_equal(file_contents(scratch_path("again.html"), NULL),
                        file_contents(scratch_path("r.html"), NULL));
}

static void what_is_no_report_is_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"{\"format\": \"emu16 report\",\n\"ver", "bad.json:2: "},
        {"[1]", "is not a report from --json"},
        {"{\"format\": \"emu16 report\", \"version\": 3, \"runs\": [{}]}", "of version 3"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const command_result result =
            run_emu16("report", "--html", "none.html", scratch_text("bad.json", cases[i][0]));
        assert_int_equal(result.status, 125);
        assert_contains(result.err, cases[i][1]);
    }
    assert_contains(run_emu16("report", "bad.json").err, "--html FILE");
}

/* ---- Through the C API ---- */

typedef void scene(emu16 *m);

static const json_t *report_on(const char *program, scene *play)
{
    emu16_error error;
    emu16 *m = emu16_create_fixture(&(emu16_options){.program = program}, &error);
    assert_non_null(m);
    const char *const own[] = {"take_from_pool=malloc", NULL};
    emu16_report *report = emu16_start_report(m, &(emu16_report_options){.allocators = own});
    assert_non_null(report);
    play(m);
    const char *path = scratch_path("r.json");
    assert_int_equal(emu16_save_reports(&report, 1, EMU16_REPORT_JSON, path, &error),
                     EMU16_BAD_ARGUMENT);
    emu16_end_report(report, EMU16_OK);
    emu16_destroy(m);
    assert_int_equal(emu16_save_reports(&report, 1, EMU16_REPORT_JSON, path, &error), EMU16_OK);
    emu16_free_report(report);
    return load_run();
}

#define CALL(...) emu16_assert_returns(emu16_call(__VA_ARGS__))

static void use_kernel(emu16 *m)
{
    const emu16_argument moveable = EMU16_U16(0x02);
    const uint16_t global = CALL(m, "GlobalAlloc", moveable, EMU16_U32(1000)).u16;
    const uint16_t local = CALL(m, "LocalAlloc", moveable, EMU16_U16(10)).u16;
    CALL(m, "GlobalReAlloc", EMU16_U16(global), EMU16_U32(2000), moveable);
    CALL(m, "GlobalReAlloc", EMU16_U16(global), EMU16_U32(0), EMU16_U16(0x180)); /* discardable */
    CALL(m, "LocalReAlloc", EMU16_U16(local), EMU16_U16(100), moveable);
    CALL(m, "LocalFree", EMU16_U16(CALL(m, "LocalAlloc", EMU16_U16(0), EMU16_U16(20)).u16));
    CALL(m, "GlobalFree", EMU16_U16(CALL(m, "GlobalAlloc", EMU16_U16(0), EMU16_U32(500)).u16));
}

static void global_and_local_blocks_are_followed_by_their_handles(void **state)
{
    (void)state;
    const json_t *run = report_on(WIN16_SUBJECT, use_kernel);
    assert_int_equal(number(member(run, "totals"), "operations"), 8);
    assert_int_equal(number(member(run, "totals"), "peak_live_bytes"), 2000 + 100 + 500);
    assert_int_equal(number(member(run, "totals"), "live_bytes"), 2000 + 100);
    unsigned known = 0;
    for (size_t i = 0; i < json_array_size(member(run, "sites")); i++)
        known += count_from_site(frame_labelled(run, "end"), (json_int_t)i);
    assert_int_equal(known, 2);
}

static void use_pool(emu16 *m)
{
    for (int size = 10; size <= 30; size += 10)
        CALL(m, "take_from_pool", EMU16_U16(size));
}

static void blocks_of_an_unknown_heap_come_from_the_requests(void **state)
{
    (void)state;
    const json_t *run = report_on(DOS_SUBJECT, use_pool);
    const json_t *segment;
    EACH(segment, member(frame_labelled(run, "end"), "segments"))
    if (strcmp(text(segment, "heap"), "unknown") == 0)
        break;
    assert_int_equal(number(segment, "used"), 60);
    assert_int_equal(json_array_size(member(segment, "blocks")), 3);
}

static void use_most_selectors(emu16 *m)
{
    for (int i = 0; i < 6000; i++)
        CALL(m, "GlobalAlloc", EMU16_U16(0), EMU16_U32(32));
}

static void thousands_of_segments_are_joined_but_all_counted(void **state)
{
    (void)state;
    const json_t *run = report_on(WIN16_SUBJECT, use_most_selectors);
    const json_t *frame;
    const json_t *segment;
    json_int_t most = 0;
    EACH(frame, member(run, "frames"))
    {
        json_int_t selectors = 0;
        EACH(segment, member(frame, "segments"))
        {
            selectors += number(segment, "selectors");
            most = number(segment, "count") > most ? number(segment, "count") : most;
        }
        assert_int_equal(selectors, number(frame, "selectors"));
    }
    assert_true(most > 1);
}

static void use_objects(emu16 *m)
{
    uint16_t pen = 0;
    for (int i = 0; i < 3; i++)
        pen = CALL(m, "CreatePen", EMU16_U16(0), EMU16_U16(1), EMU16_U32(0)).u16;
    CALL(m, "CreateSolidBrush", EMU16_U32(0));
    CALL(m, "DeleteObject", EMU16_U16(pen));
    CALL(m, "GlobalFree", EMU16_U16(CALL(m, "GlobalAlloc", EMU16_U16(0), EMU16_U32(200000)).u16));
    CALL(m, "AllocSelector", EMU16_U16(0));
}

static void selectors_and_objects_are_counted_by_owner(void **state)
{
    (void)state;
    const json_t *run = report_on(WIN16_SUBJECT, use_objects);
    const json_t *timeline = member(run, "timeline");
    const json_t *share;
    const char *changes = "";
    EACH(share, member(run, "shares"))
    {
        const json_int_t first = column(json_array_get(timeline, 0), SHARES + share_index);
        if (number(share, "peak") == first)
            continue;
        changes = formatted("%s%s %s ", changes, text(share, "owner"), text(share, "kind"));
        for (size_t i = 1; i + 1 < json_array_size(timeline); i++)
            changes = formatted("%s%lld", changes,
                                column(json_array_get(timeline, i), SHARES + share_index) - first);
        changes = formatted("%s; ", changes);
    }
    assert_string_equal(changes, "SUBJECT-WIN16-L selector 00000401; SUBJECT-WIN16-L pen 12332222; "
                                 "SUBJECT-WIN16-L brush 00011111; ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_programs_peak_is_shared_out_by_call_site),
        cmocka_unit_test(a_fault_is_reported_too),
        cmocka_unit_test(a_runaway_is_reported_with_its_place),
        cmocka_unit_test(without_a_heap_requests_to_the_system_count),
        cmocka_unit_test(a_replay_names_each_blocks_line),
        cmocka_unit_test(compare_has_a_run_for_each_heap),
        cmocka_unit_test(a_large_run_is_coarsened_to_fit),
        cmocka_unit_test(names_stay_text_and_the_page_loads_nothing),
        cmocka_unit_test(global_and_local_blocks_are_followed_by_their_handles),
        cmocka_unit_test(blocks_of_an_unknown_heap_come_from_the_requests),
        cmocka_unit_test(thousands_of_segments_are_joined_but_all_counted),
        cmocka_unit_test(the_checkers_findings_are_listed),
        cmocka_unit_test(a_page_shows_the_first_findings_and_the_json_all),
        cmocka_unit_test(trials_of_failure_stay_out_of_the_report),
        cmocka_unit_test(a_report_that_cannot_be_written_is_an_error),
        cmocka_unit_test(the_start_is_after_dos_has_its_memory_back),
        cmocka_unit_test(a_site_starts_at_the_users_function_and_quotes_its_line),
        cmocka_unit_test(the_librarys_frames_are_passed_over),
        cmocka_unit_test(a_block_has_the_findings_address_and_is_freed_in_quarantine),
        cmocka_unit_test(a_heaps_run_time_error_is_its_outcome),
        cmocka_unit_test(a_childs_blocks_end_with_it),
        cmocka_unit_test(exploring_leaves_a_report_that_adds_up),
        cmocka_unit_test(a_report_of_release_0_1_0_opens_whole),
        cmocka_unit_test(a_saved_report_gives_the_same_page),
        cmocka_unit_test(what_is_no_report_is_refused),
        cmocka_unit_test(selectors_and_objects_are_counted_by_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
