/*
 * On DOS a null far pointer reads the first interrupt vectors, as programs also do on purpose. They
 * then make the segment from a constant, or go on through the table, or go on to set the vector. So
 * a read that could be the start of that is held for a while before it is reported.
 */
#include <string.h>

#include "check/idioms.h"
#include "check/parts.h"
#include "check/sources.h"

/* Programs hook the vectors further on, so a read there needs more evidence. */
#define NULL_BYTES 32U
#define PATIENCE 200000U /* instructions */

typedef struct null_reads {
    bool is_pending;
    finding_record record;
    emu16_label access;
    emu16_far reader; /* the instruction of the latest read that was held */
} null_reads;

static const null_reads *state_of(const check *c)
{
    return c->state;
}

static void report(check *c, finding_record *record, const emu16_label *access)
{
    findings_add(c->findings, record, NULL, "%s goes through a null far pointer", access->text);
}

static void settle(check *c, bool is_guilty)
{
    if (!state_of(c)->is_pending)
        return;
    null_reads *state = MACHINE_EDIT(c->m, state_of(c));
    state->is_pending = false;
    if (is_guilty) {
        state->reader = 0;
        report(c, &state->record, &state->access);
    }
}

/* Exit code puts back the vectors that start-up code took, which excuses nothing. */
static bool is_about_pending_vector(const check *c, uint32_t offset)
{
    return !findings_is_exiting(c->findings) &&
           offset / VECTOR_BYTES == emu16_offset_of(state_of(c)->record.pointer) / VECTOR_BYTES;
}

/*
 * Code that means the table makes its segment on the spot. An optimiser may do that for a null
 * pointer too, but it then clears the offset as well, and reads a member from there.
 */
static bool means_the_table(const check *c, const instruction *now, const operand *memory,
                            const register_sources *sources, bool is_whole)
{
    const value_source segment = sources->of[memory->segment];
    const value_source base = sources->of[memory->base];
    if (segment.kind != SOURCE_UNKNOWN && (segment.kind != SOURCE_CONSTANT || segment.value != 0))
        return false;
    const bool is_null_member = base.kind == SOURCE_CONSTANT && base.value == 0 &&
                                !base.is_indexed && memory->index == REGISTER_NONE &&
                                (memory->value != 0 || check_is_compiled(c, now->address));
    return is_whole ||
           !(segment.is_stored || (is_null_member && !check_is_nameless(c, now->address) &&
                                   !sources_is_in_loop(c->m, now)));
}

/* The whole offset is the instruction's displacement, and the segment was loaded from somewhere. */
static bool reads_member(const check *c, const touch *t, const instruction *now,
                         const register_sources *sources)
{
    const operand *memory = touch_operand(t, now);
    const value_source segment = sources->of[memory->segment];
    return memory->base != REGISTER_NONE && (uint32_t)memory->value == t->address &&
           (segment.kind == SOURCE_DATA || segment.is_stored) &&
           !sources->of[memory->base].is_indexed && memory->index == REGISTER_NONE &&
           !check_is_nameless(c, now->address);
}

static void judge_read(check *c, touch *t, const instruction *now)
{
    const operand *memory = touch_operand(t, now);
    emu16_far start;
    const register_sources sources = touch_sources(c, now, &start);
    const bool is_whole =
        t->size == VECTOR_BYTES || now->operation == OPERATION_LOAD_FAR ||
        (t->size == 2 && t->address % 2 == 0 &&
         idiom_takes_both_halves(c->m, start, now, t->address % VECTOR_BYTES == 0));
    if (means_the_table(c, now, memory, &sources, is_whole) ||
        (is_whole && (sources.of[memory->base].is_indexed || memory->index != REGISTER_NONE)))
        return;
    if (t->address >= NULL_BYTES && (is_whole || !reads_member(c, t, now, &sources)))
        return;
    finding_record record;
    if (!touch_begin_record(c, t, EMU16_FOUND_NULL_POINTER, &record))
        return;
    /* The read does no harm, and without names it may well be the library's own. */
    record.is_note = check_is_nameless(c, now->address) &&
                     !findings_is_surely_programs(c->findings, now->address);
    const emu16_label access = touch_describe_by_name(c, &record);
    /* A variable that the function has set to 0 may mean the table, so its type must decide. */
    if (t->address >= NULL_BYTES && sources.of[memory->segment].kind != SOURCE_DATA &&
        strstr(access.text, "->") == NULL)
        return;
    if (t->address >= NULL_BYTES || (!is_whole && !sources_is_in_loop(c->m, now)))
        report(c, &record, &access);
    else if (!state_of(c)->is_pending)
        *(null_reads *)MACHINE_EDIT(c->m, state_of(c)) =
            (null_reads){true, record, access, now->address};
}

static void notice(check *c, touch *t)
{
    if (!touch_is_of_vector(t) || t->access == NULL)
        return;
    const instruction now = touch_instruction(c);
    const null_reads *state = state_of(c);
    if (t->is_write) {
        if (is_about_pending_vector(c, t->address))
            settle(c, false);
    } else if (now.address == state->reader) {
        if (t->address + t->size >= NULL_BYTES ||
            (t->size > 1 && t->address >= emu16_offset_of(state->record.pointer) + VECTOR_BYTES))
            settle(c, false);
    } else if (touch_operand(t, &now) != NULL && emu16_segment_of(t->pointer) == 0 &&
               (check_registers(c)->flags & CPU_FLAG_INTERRUPT) &&
               !program_is_starting(c->blocks) &&
               tracker_inside(c->blocks, IN_ANY_ALLOCATOR) == 0) {
        judge_read(c, t, &now);
    }
}

static void on_service(void *context, const emu16_service_call *call)
{
    check *c = context;
    if (!state_of(c)->is_pending)
        return;
    if (strcmp(call->name, "21h/25h") == 0 &&
        is_about_pending_vector(c, VECTOR_BYTES * (uint8_t)call->arguments[0]))
        settle(c, false);
    else if (emu16_get_counts(c->m).instructions - state_of(c)->record.moment > PATIENCE)
        settle(c, true);
}

static void on_exiting(void *context, uint16_t owner)
{
    (void)owner;
    settle(context, true);
}

/* A step may end in the middle of a walk through the table, so a mere pause settles nothing. */
static void on_paused(void *context, emu16_status status)
{
    check *c = context;
    const emu16_error error = *emu16_last_error(c->m);
    if (status == EMU16_FAULT || status == EMU16_FINDING ||
        emu16_get_counts(c->m).instructions - state_of(c)->record.moment > PATIENCE)
        settle(c, true);
    *machine_error(c->m) = error;
}

/* When a test's call returns, no later access can excuse the read. */
static machine_interest on_jump(void *context, const machine_jump *jump)
{
    check *c = context;
    if (state_of(c)->is_pending && jump->ended_count != 0 && jump->ended[0].instruction_size == 0)
        settle(c, true);
    return MACHINE_SITE_IS_DULL;
}

const check_part null_far_reads_part = {
    .target = EMU16_TARGET_DOS,
    .state_size = sizeof(null_reads),
    .events = {.service = on_service, .exiting = on_exiting, .paused = on_paused},
    .jump = on_jump,
    .notice = notice};
