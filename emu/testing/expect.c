/* Expectations about calls and memory, and the account that a failed one gives. */
#include "testing/fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/regions.h"
#include "check/parts.h"
#include "inspect/survey.h"

/* How much a failure shows of each list. */
#define MAX_ROWS 20
#define MAX_FRAMES 12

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
    return fixture_keep_failure(a->machine, &a->text);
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
           usage->segment.kind == EMU16_SEGMENT_FREE || emu16_is_ems_or_xms(usage->segment.kind);
}

static void show_segments(account *a, segment_filter *is_wanted, const void *context)
{
    segment_map_write(&a->survey, is_wanted, context, MAX_ROWS, a->out);
}

/* What changed since the mark if anything did, otherwise whatever holds heaps or blocks. */
static void show_changes(account *a)
{
    const emu16_survey *mark = fixture_mark(a->machine);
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
    const emu16_usage *usage = survey_owner_of(&a->survey, address).usage;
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

/* After these the registers still show where the guest was. */
static bool has_backtrace(emu16_status status)
{
    return status == EMU16_STOPPED || status == EMU16_OUT_OF_BUDGET || status == EMU16_FAULT ||
           status == EMU16_FINDING || status == EMU16_UNSUPPORTED || status == EMU16_INPUT_ENDED;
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
    if (has_backtrace(status)) {
        emu16_far frames[MAX_FRAMES];
        emu16_write_frames(a->machine, frames, emu16_backtrace(a->machine, frames, MAX_FRAMES),
                           a->out);
    }
    if (status == EMU16_FAULT && a->cause.fault.access != 0)
        show_surroundings(a, a->cause.fault.access);
}

/* ---- Expectations. Those that count empty the quarantine first. ---- */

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

const char *emu16_expect_string(emu16 *m, emu16_far pointer, const char *expected)
{
    const char *found = emu16_string_at(m, pointer);
    if (found != NULL && strcmp(found, expected) == 0)
        return NULL;
    account a;
    open_account(&a, m);
    char message[2 * EMU16_MESSAGE_SIZE];
    if (found == NULL) {
        snprintf(message, sizeof message, "expected \"%.200s\", but %s", expected, a.cause.message);
    } else {
        size_t same = 0;
        while (found[same] == expected[same])
            same++;
        snprintf(message, sizeof message,
                 "expected \"%.400s\", but found \"%.400s\", which differs at byte %zu", expected,
                 found, same);
    }
    text_make_printable(message);
    text_print(a.out, "%s\n", message);
    return fail(&a);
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
    const emu16_survey *mark = fixture_mark(a->machine);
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
    (void)checker_empty_quarantine(m);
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
    (void)checker_empty_quarantine(m);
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
    const emu16_status status = emu16_mark_leaks(m);
    return status == EMU16_DAMAGED ? emu16_expect_heap_intact(m)
                                   : emu16_expect_status(m, status, EMU16_OK);
}

/* Once for each backtrace. There are none unless blocks are being followed. */
static void show_allocations(account *a, const block_list *leaks)
{
    const tracker *t = tracker_of(a->machine);
    uint32_t shown[MAX_ROWS];
    for (size_t i = 0; i < leaks->count && i < MAX_ROWS; i++) {
        const emu16_far pointer = leaks->items[i].pointer;
        const region *block = regions_innermost(t, pointer);
        shown[i] = block != NULL ? block->allocated : 0;
        size_t first = 0;
        while (shown[first] != shown[i])
            first++;
        if (shown[i] == 0 || first != i)
            continue;
        emu16_stack stack;
        stacks_get(&t->stacks, shown[i], &stack);
        text_print(a->out, "the block at %04X:%04X was allocated at:\n", emu16_segment_of(pointer),
                   emu16_offset_of(pointer));
        stacks_write(&stack, a->out);
    }
}

static void show_leaks(account *a, const block_list *leaks)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < leaks->count; i++)
        bytes += leaks->items[i].size;
    text_print(a->out, "leaked since the mark: %" PRIu64 " bytes in %zu block%s\n", bytes,
               leaks->count, text_plural(leaks->count));
    segment_map_write_blocks(leaks->items, leaks->count < MAX_ROWS ? leaks->count : MAX_ROWS,
                             a->out);
    for (size_t i = 0; i < leaks->count && i < MAX_ROWS; i++) {
        if (strcmp(leaks->items[i].heap, "DLL") == 0)
            text_print(a->out, "a load of %s has not been undone\n",
                       segment_map_find(&a->survey, &(emu16_segment){.segment = emu16_segment_of(
                                                                         leaks->items[i].pointer)})
                           ->segment.owner_name);
    }
    if (leaks->count > MAX_ROWS)
        text_print(a->out, "and %zu more\n", leaks->count - MAX_ROWS);
    show_allocations(a, leaks);
    show_changes(a);
}

const char *emu16_expect_no_leaks(emu16 *m)
{
    (void)checker_empty_quarantine(m);
    account a;
    open_account(&a, m);
    if (a.survey_status != EMU16_OK)
        return fail_by_damage(&a);
    block_list leaks = {0};
    const bool is_judged =
        fixture_mark(m) != NULL && changes_find_leaks(fixture_mark(m), &a.survey, &leaks);
    if (fixture_mark(m) == NULL)
        text_print(a.out, "there is no mark to look for leaks from: call emu16_set_mark first\n");
    else if (is_judged && leaks.count > 0)
        show_leaks(&a, &leaks);
    free(leaks.items);
    return is_judged && leaks.count == 0 ? pass(&a) : fail(&a);
}
