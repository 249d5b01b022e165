#include "emu16/testing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "inspect/changes.h"
#include "inspect/segment_map.h"
#include "machine/machine.h"

/* How much a failure shows of each list. */
#define MAX_ROWS 20
#define MAX_FRAMES 12

typedef struct fixture {
    emu16_snapshot *start;
    uint64_t budget;
    emu16_survey at_start, at_mark;
    const emu16_survey *mark; /* one of those two, or NULL */
    char *failure;
} fixture;

static void destroy(void *object)
{
    fixture *test = object;
    emu16_free_snapshot(test->start);
    emu16_free_survey(&test->at_start);
    emu16_free_survey(&test->at_mark);
    free(test->failure);
    free(test);
}

/* NULL if the host is out of memory. */
static fixture *fixture_of(emu16 *m)
{
    fixture *test = machine_attached(m, MACHINE_SLOT_TEST);
    if (test == NULL && (test = calloc(1, sizeof *test)) != NULL)
        machine_attach(m, MACHINE_SLOT_TEST, test, destroy);
    return test;
}

static const emu16_survey *mark_of(const emu16 *m)
{
    const fixture *test = machine_attached(m, MACHINE_SLOT_TEST);
    return test != NULL ? test->mark : NULL;
}

static emu16_status start_fixture(emu16 *m, const emu16_options *options)
{
    if (options->program != NULL &&
        (emu16_has_symbol(m, "main", NULL) || emu16_has_symbol(m, "WinMain", NULL))) {
        const emu16_status status = emu16_run_to(m, NULL);
        if (status != EMU16_OK)
            return machine_fail(m, status, "the program did not reach main: %s",
                                emu16_last_error(m)->message);
    }
    fixture *test = fixture_of(m);
    if (test == NULL || (test->start = emu16_take_snapshot(m)) == NULL)
        return error_no_memory(machine_error(m));
    test->budget = options->budget;
    test->mark = &test->at_start;
    return emu16_take_survey(m, &test->at_start);
}

emu16 *emu16_create_fixture(const emu16_options *options, emu16_error *error)
{
    emu16 *m = emu16_create(options, error);
    if (m == NULL || start_fixture(m, options) == EMU16_OK)
        return m;
    if (error != NULL)
        *error = *emu16_last_error(m);
    emu16_destroy(m);
    return NULL;
}

emu16_status emu16_reset_fixture(emu16 *m)
{
    fixture *test = machine_attached(m, MACHINE_SLOT_TEST);
    if (test == NULL || test->start == NULL)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "emu16_create_fixture did not make this machine");
    const emu16_status status = emu16_restore(m, test->start);
    test->mark = &test->at_start;
    emu16_set_budget(m, test->budget);
    emu16_set_memory_gate(m, NULL, NULL);
    emu16_clear_service_log(m);
    emu16_reset_peaks(m);
    return status;
}

/* ---- Failures ---- */

/* An account of one failure, with a survey to draw on. */
typedef struct account {
    emu16 *machine;
    emu16_error cause; /* the machine's last error as the test left it */
    emu16_status survey_status;
    emu16_survey survey;
    text_buffer text;
    emu16_writer out;
} account;

static void open_account(account *a, emu16 *m)
{
    *a = (account){.machine = m, .cause = *emu16_last_error(m)};
    a->out = text_buffer_writer(&a->text);
    a->survey_status = emu16_take_survey(m, &a->survey);
}

static const char *pass(account *a)
{
    emu16_free_survey(&a->survey);
    return NULL;
}

/* Every failed expectation ends here. */
static const char *fail(account *a)
{
    emu16_free_survey(&a->survey);
    fixture *test = fixture_of(a->machine);
    if (test == NULL || a->text.bytes == NULL) {
        free(a->text.bytes);
        return "an expectation failed, and the host has no memory to say why";
    }
    free(test->failure);
    test->failure = a->text.bytes;
    return test->failure;
}

static bool is_changed(const void *mark, const emu16_usage *usage)
{
    const emu16_usage *old = changes_same_segment(mark, usage);
    return usage->segment.kind != EMU16_SEGMENT_FREE &&
           (old == NULL || old->segment.size != usage->segment.size || old->used != usage->used);
}

static bool is_same(const void *wanted, const emu16_usage *usage)
{
    return usage == wanted;
}

static bool is_of_interest(const void *unused, const emu16_usage *usage)
{
    (void)unused;
    return usage->heap != NULL || usage->segment.kind == EMU16_SEGMENT_BLOCK ||
           usage->segment.kind == EMU16_SEGMENT_FREE;
}

static void show_segments(account *a, segment_filter *is_wanted, const void *context)
{
    segment_map_write(&a->survey, is_wanted, context, MAX_ROWS, a->out);
}

/* What changed since the mark if anything did, otherwise whatever holds heaps or blocks. */
static void show_changes(account *a)
{
    const emu16_survey *mark = mark_of(a->machine);
    for (size_t i = 0; mark != NULL && i < a->survey.segment_count; i++) {
        if (is_changed(mark, &a->survey.segments[i])) {
            text_print(a->out, "new or changed since the mark:\n");
            show_segments(a, is_changed, mark);
            return;
        }
    }
    show_segments(a, is_of_interest, NULL);
}

/* The segment that `pointer` is in, and the blocks nearest to it. */
static void show_surroundings(account *a, emu16_far pointer)
{
    emu16_address address;
    if (!emu16_resolve(a->machine, pointer, &address) &&
        !emu16_resolve(a->machine, emu16_make_far(emu16_segment_of(pointer), 0), &address))
        return;
    const emu16_usage *usage = emu16_owner_of(&a->survey, address).usage;
    if (usage == NULL)
        return;
    show_segments(a, is_same, usage);
    size_t end = 0;
    while (end < usage->block_count && usage->blocks[end].address <= address)
        end++;
    const size_t start = end > 4 ? end - 4 : 0;
    end = end + 1 < usage->block_count ? end + 1 : usage->block_count;
    if (end > start)
        segment_map_write_blocks(usage->blocks + start, end - start, a->out);
}

static void show_ending(account *a, emu16_status status)
{
    if (status == EMU16_OK) {
        text_print(a->out, "it succeeded\n");
        return;
    }
    if (a->cause.code == status)
        text_print(a->out, "got \"%s\": %s\n", emu16_status_name(status), a->cause.message);
    else
        text_print(a->out, "got \"%s\"\n", emu16_status_name(status));
    if (status > EMU16_EXITED && status <= EMU16_UNSUPPORTED && status != EMU16_BAD_RETURN) {
        emu16_far frames[MAX_FRAMES];
        emu16_write_frames(a->machine, frames, emu16_backtrace(a->machine, frames, MAX_FRAMES),
                           a->out);
    }
    if (status == EMU16_FAULT && a->cause.fault.access != 0)
        show_surroundings(a, a->cause.fault.access);
}

/* ---- Expectations ---- */

const char *emu16_expect_status(emu16 *m, emu16_status status, emu16_status expected)
{
    if (status == expected)
        return NULL;
    account a;
    open_account(&a, m);
    text_print(a.out, "expected \"%s\", but ", emu16_status_name(expected));
    show_ending(&a, status);
    return fail(&a);
}

const char *emu16_expect_pointer(emu16_result result, bool is_null)
{
    if (result.status != EMU16_OK || (result.pointer == 0) == is_null)
        return emu16_expect_status(result.machine, result.status, EMU16_OK);
    account a;
    open_account(&a, result.machine);
    if (is_null) {
        text_print(a.out, "expected NULL, but the result ");
        emu16_write_owner(a.machine, &a.survey, result.pointer, a.out);
    } else {
        text_print(a.out, "expected a pointer, but the call returned NULL\n");
        show_segments(&a, is_of_interest, NULL);
    }
    return fail(&a);
}

static const char *describe_fault(emu16_fault_kind kind)
{
    static const char *const names[] = {
        [EMU16_FAULT_DIVIDE] = "a divide error",
        [EMU16_FAULT_OPCODE] = "an invalid opcode",
        [EMU16_FAULT_LIMIT] = "an access past a segment's limit",
        [EMU16_FAULT_NULL_SELECTOR] = "an access through the null selector",
        [EMU16_FAULT_BAD_SELECTOR] = "a bad selector",
        [EMU16_FAULT_READ_ONLY] = "a write to a read-only segment",
        [EMU16_FAULT_STACK] = "a stack fault",
    };
    return (size_t)kind < COUNT_OF(names) && names[kind] != NULL ? names[kind] : "another fault";
}

const char *emu16_expect_fault(emu16_result result, emu16_fault_kind kind)
{
    if (result.status == EMU16_FAULT && emu16_last_error(result.machine)->fault.kind == kind)
        return NULL;
    account a;
    open_account(&a, result.machine);
    text_print(a.out, "expected %s, but ", describe_fault(kind));
    show_ending(&a, result.status);
    return fail(&a);
}

static bool has_same_holder(const emu16_segment *a, const emu16_segment *b)
{
    return a->kind == b->kind && strcmp(a->owner_name, b->owner_name) == 0;
}

static unsigned count_held(const emu16_survey *survey, const emu16_segment *like)
{
    unsigned count = 0;
    for (size_t i = 0; i < survey->segment_count; i++)
        if (has_same_holder(&survey->segments[i].segment, like))
            count += survey->segments[i].segment.selectors;
    return count;
}

static void show_selector_owners(account *a)
{
    const emu16_survey *mark = mark_of(a->machine);
    const emu16_segment *shown[MAX_ROWS];
    size_t rows = 0;
    text_print(a->out, "owner           kind     selectors%s\n",
               mark != NULL ? "  at the mark" : "");
    for (size_t i = 0; i < a->survey.segment_count && rows < MAX_ROWS; i++) {
        const emu16_segment *segment = &a->survey.segments[i].segment;
        size_t row = 0;
        while (row < rows && !has_same_holder(shown[row], segment))
            row++;
        if (row < rows)
            continue;
        shown[rows++] = segment;
        text_print(a->out, "%-15s %-8s %9u", segment->owner_name[0] ? segment->owner_name : "-",
                   emu16_segment_kind_name(segment->kind), count_held(&a->survey, segment));
        if (mark != NULL)
            text_print(a->out, " %12u", count_held(mark, segment));
        text_print(a->out, "\n");
    }
}

const char *emu16_expect_selectors(emu16 *m, unsigned expected)
{
    const unsigned count = emu16_selector_count(m);
    if (count == expected)
        return NULL;
    account a;
    open_account(&a, m);
    text_print(a.out, "selectors in use: %u, but expected %u\n", count, expected);
    if (emu16_target_of(m) == EMU16_TARGET_DOS) {
        text_print(a.out, "DOS has no selectors; count its segments instead\n");
    } else {
        show_selector_owners(&a);
        show_changes(&a);
    }
    return fail(&a);
}

const char *emu16_expect_segments(emu16 *m, unsigned expected)
{
    const unsigned count = emu16_segment_count(m);
    if (count == expected)
        return NULL;
    account a;
    open_account(&a, m);
    text_print(a.out, "segments taken from the system: %u, but expected %u\n", count, expected);
    show_segments(&a, is_of_interest, NULL);
    return fail(&a);
}

const char *emu16_expect_services(emu16 *m, const char *name, uint64_t expected)
{
    const uint64_t count = emu16_service_count(m, name);
    if (count == expected)
        return NULL;
    account a;
    open_account(&a, m);
    text_print(a.out, "calls to %s: %" PRIu64 ", but expected %" PRIu64 "\n",
               name != NULL ? name : "the system", count, expected);
    const uint64_t total = emu16_service_count(m, NULL);
    for (uint64_t i = total > MAX_ROWS ? total - MAX_ROWS : 0; i < total; i++) {
        const emu16_service_call *call = emu16_service_at(m, i);
        text_print(a.out, "call %" PRIu64 ": %s(%Xh, %Xh, %Xh, %Xh) %s %Xh, from %s\n", i,
                   call->name, call->arguments[0], call->arguments[1], call->arguments[2],
                   call->arguments[3], call->failed ? "failed with" : "gave", call->result,
                   emu16_label_of(m, call->caller).text);
    }
    return fail(&a);
}

/* Shows the place that the message names, which is where the walk broke off. */
static const char *fail_by_damage(account *a)
{
    const emu16_error damage = *emu16_last_error(a->machine);
    text_print(a->out, "%s\n", damage.message);
    if (damage.fault.access != 0)
        show_surroundings(a, damage.fault.access);
    else
        show_segments(a, NULL, NULL);
    return fail(a);
}

const char *emu16_expect_heap_intact(emu16 *m)
{
    account a;
    open_account(&a, m);
    return a.survey_status == EMU16_OK ? pass(&a) : fail_by_damage(&a);
}

const char *emu16_expect_mark(emu16 *m)
{
    account a;
    open_account(&a, m);
    if (a.survey_status != EMU16_OK)
        return fail_by_damage(&a);
    fixture *test = fixture_of(m);
    if (test == NULL)
        return fail(&a);
    emu16_free_survey(&test->at_mark);
    test->at_mark = a.survey;
    test->mark = &test->at_mark;
    return NULL;
}

static void show_leaks(account *a, const block_list *leaks)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < leaks->count; i++)
        bytes += leaks->items[i].size;
    text_print(a->out, "leaked since the mark: %" PRIu64 " bytes in %zu block%s\n", bytes,
               leaks->count, leaks->count == 1 ? "" : "s");
    segment_map_write_blocks(leaks->items, leaks->count < MAX_ROWS ? leaks->count : MAX_ROWS,
                             a->out);
    if (leaks->count > MAX_ROWS)
        text_print(a->out, "and %zu more\n", leaks->count - MAX_ROWS);
    show_changes(a);
}

const char *emu16_expect_no_leaks(emu16 *m)
{
    account a;
    open_account(&a, m);
    if (a.survey_status != EMU16_OK)
        return fail_by_damage(&a);
    block_list leaks = {0};
    const bool is_judged = mark_of(m) != NULL && changes_find_leaks(mark_of(m), &a.survey, &leaks);
    if (mark_of(m) == NULL)
        text_print(a.out, "there is no mark to look for leaks from: call emu16_set_mark first\n");
    else if (is_judged && leaks.count > 0)
        show_leaks(&a, &leaks);
    free(leaks.items);
    return is_judged && leaks.count == 0 ? pass(&a) : fail(&a);
}
