/* The commands that look into segments and heaps. */
#include <inttypes.h>
#include <string.h>

#include "alloc/regions.h"
#include "debug/value.h"
#include "inspect/survey.h"

#define DEFAULT_SERVICES 10

/* Damage is reported after what could be shown, because that helps to find its cause. */
static void finish_survey(request *r, emu16_survey *survey, const emu16_error *damage)
{
    emu16_free_survey(survey);
    if (damage->code != EMU16_OK) {
        show_in(r, COLOUR_ALERT, "Incomplete: %s", damage->message);
        text_print(r->out, "\n");
    }
}

static emu16_error take_survey(const request *r, emu16_survey *survey)
{
    return emu16_take_survey(r->machine, survey) == EMU16_OK ? (emu16_error){0}
                                                             : *emu16_last_error(r->machine);
}

void command_segments(request *r)
{
    emu16_survey survey;
    const emu16_error damage = take_survey(r, &survey);
    emu16_write_segment_map(&survey, r->out);
    const emu16_holdings held = emu16_get_holdings(r->machine);
    if (emu16_target_of(r->machine) == EMU16_TARGET_WIN16)
        text_print(r->out, "%u selectors in use, %u at peak\n", held.selectors,
                   held.peak_selectors);
    finish_survey(r, &survey, &damage);
}

/* A bare segment is hexadecimal, as the segment map prints it. */
static emu16_far parse_segment(request *r)
{
    char word[16];
    char pointer[16];
    const size_t length = strcspn(r->rest, " \t\r\n");
    (void)snprintf(word, sizeof word, "%.*s", (int)length, r->rest);
    (void)snprintf(pointer, sizeof pointer, "%.12s:0", word);
    request attempt = {.debugger = r->debugger, .machine = r->machine, .rest = pointer};
    const value start = parse_expression(&attempt);
    value hider;
    if (start.type != &type_address || !expect_no_more(&attempt) || scope_find(r, word, &hider))
        return parse_place(r);
    r->rest += length;
    return (emu16_far)start.bits;
}

void command_blocks(request *r)
{
    const bool is_one = has_operand(r);
    const emu16_far place = is_one ? parse_segment(r) : 0;
    emu16_address address = 0;
    if (is_one && !emu16_resolve(r->machine, place, &address))
        refuse(r, "there is no memory at %s", emu16_label_of(r->machine, place).text);
    if (r->status != EMU16_OK)
        return;

    emu16_survey survey;
    const emu16_error damage = take_survey(r, &survey);
    const emu16_usage *wanted = survey_owner_of(&survey, address).usage;
    bool has_shown = false;
    for (size_t i = 0; i < survey.segment_count; i++) {
        const emu16_usage *usage = &survey.segments[i];
        if (usage->block_count != 0 && (!is_one || usage == wanted)) {
            emu16_write_blocks(usage, r->out);
            has_shown = true;
        }
    }
    if (!has_shown)
        text_print(r->out, "No heap blocks%s\n", is_one ? " there" : "");
    finish_survey(r, &survey, &damage);
}

static void show_stack(const request *r, const char *title, uint32_t number)
{
    emu16_stack stack;
    stacks_get(&tracker_of(r->machine)->stacks, number, &stack);
    if (stack.count != 0)
        text_print(r->out, "The block was %s at:\n", title);
    stacks_write(&stack, r->out);
}

/* Shows where the innermost block that holds or held `place` was allocated and freed. */
static void show_history(const request *r, emu16_far place)
{
    const region *block = regions_innermost(tracker_of(r->machine), place);
    if (block == NULL)
        return;
    show_stack(r, block->state == REGION_MOVED ? "moved" : "freed", block->freed);
    show_stack(r, "allocated", block->allocated);
}

void command_what_is(request *r)
{
    const value v = parse_place_value(r);
    const bool is_typed = !type_is_plain(v.type) && v.type != &type_address;
    if (is_typed && expect_no_more(r)) {
        show_in(r, COLOUR_NONE, "type = %s", type_name(v.type).text);
        text_print(r->out, "\n");
    }
    if (is_typed && v.home != HOME_MEMORY && (v.home != HOME_NONE || !is_pointer(v)))
        return;
    const emu16_far place = place_of_value(r, v);
    if (r->status != EMU16_OK)
        return;
    emu16_survey survey;
    const emu16_error damage = take_survey(r, &survey);
    emu16_write_owner(r->machine, &survey, place, r->out);
    show_source_of(r, place);
    show_history(r, place);
    finish_survey(r, &survey, &damage);
}

void command_changes(request *r)
{
    emu16_snapshot *present = emu16_take_snapshot(r->machine);
    if (!succeeds(r, present != NULL ? EMU16_OK : EMU16_NO_MEMORY))
        return;
    emu16_survey before;
    emu16_survey after;
    if (r->debugger->last_stop != NULL)
        (void)emu16_restore(r->machine, r->debugger->last_stop);
    (void)take_survey(r, &before);
    (void)emu16_restore(r->machine, present);
    emu16_free_snapshot(present);

    const emu16_error damage = take_survey(r, &after);
    if (emu16_write_changes(&before, &after, r->out) == 0)
        text_print(r->out, "No segment or block has changed since the last stop\n");
    emu16_free_survey(&before);
    finish_survey(r, &after, &damage);
}

void show_service(const request *r, uint64_t index)
{
    const emu16_service_call *call = emu16_service_at(r->machine, index);
    if (call == NULL)
        return;
    size_t count = EMU16_SERVICE_ARGUMENTS;
    while (count > 1 && call->arguments[count - 1] == 0)
        count--;
    show_in(r, COLOUR_NONE, "%s(", call->name);
    for (size_t i = 0; i < count; i++)
        text_print(r->out, "%s0x%X", i != 0 ? ", " : "", call->arguments[i]);
    text_print(r->out, ") %s 0x%X, from %s\n", call->failed ? "failed with" : "gave", call->result,
               emu16_label_of(r->machine, call->caller).text);
}

void command_services(request *r)
{
    uint64_t count = parse_count(r, DEFAULT_SERVICES);
    if (r->status != EMU16_OK)
        return;
    const uint64_t total = emu16_service_count(r->machine, NULL);
    count = count < EMU16_SERVICE_LOG_SIZE ? count : EMU16_SERVICE_LOG_SIZE;
    for (uint64_t i = total > count ? total - count : 0; i < total; i++)
        show_service(r, i);
    text_print(r->out, "%" PRIu64 " system calls in all\n", total);
}
