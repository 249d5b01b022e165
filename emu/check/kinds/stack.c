/* Where each program's stack is, and a stack that outgrows it. */
#include <stdio.h>

#include "base/bytes.h"
#include "check/idioms.h"
#include "check/parts.h"

#define GUARD_BYTES 64U
/* A frame that is larger than this has a frame pointer. */
#define SMALL_FRAME 128U
#define LARGEST_FRAME 0x8000U
#define TOKEN_STACK 256U

/* The state has one for each level of EXEC. The first stays empty, for when no program is loaded.
 */
typedef struct program_stack {
    stack_bounds bounds;
    bool has_entered_main, has_overflowed;
} program_stack;

typedef struct stack_check {
    check c;
    bool is_off_stack; /* the latest call was made on another stack than the program's */
} stack_check;

static const program_stack *current(const check *c)
{
    return (const program_stack *)c->state + c->blocks->state->program_count;
}

stack_bounds stack_bounds_of(const emu16 *m)
{
    return current(check_of(m, &stack_part))->bounds;
}

static location stack_location(const check *c, uint16_t offset)
{
    return location_of(c->blocks, emu16_make_far(check_registers(c)->ss, offset));
}

static bool is_on_stack(const check *c, location at)
{
    const stack_bounds *bounds = &current(c)->bounds;
    return at - bounds->low < bounds->top - bounds->low;
}

static void set_bounds(check *c, location low, location top)
{
    if (program_current(c->blocks) == NULL)
        return;
    machine_forget_dull_sites(c->m);
    stack_bounds *bounds = MACHINE_EDIT(c->m, &current(c)->bounds);
    if (bounds->low < bounds->top)
        shadow_paint(c->shadow, bounds->low - GUARD_BYTES, GUARD_BYTES, MARK_GUARD, 0);
    *bounds = (stack_bounds){low >= GUARD_BYTES && low < top ? low : top, top};
    if (bounds->low < top) {
        shadow_paint(c->shadow, low - GUARD_BYTES, GUARD_BYTES, 0, MARK_GUARD);
        shadow_paint(c->shadow, low, top - low, MARK_UNWRITTEN, 0);
    }
}

/* An EXE's stack has a segment of its own. One that shares the code's has no known end. */
static void on_loaded(void *context)
{
    check *c = context;
    const loaded_module *loaded = module_at(c->m, 0);
    if (loaded->is_library)
        return;
    *(program_stack *)MACHINE_EDIT(c->m, current(c)) = (program_stack){0};
    const emu16_registers *r = check_registers(c);
    const location top = stack_location(c, 0) + (r->sp != 0 ? r->sp : SEGMENT_SIZE);
    if (loaded->psp != 0)
        set_bounds(c, r->ss == loaded->psp || r->ss == r->cs ? top : stack_location(c, 0), top);
}

static void on_task_started(void *context, const emu16_task *task)
{
    set_bounds(context, stack_location(context, task->stack_low),
               stack_location(context, task->stack_top));
}

static uint16_t word_named(const check *c, const char *name)
{
    emu16_symbol symbol;
    const uint8_t *bytes =
        machine_has_symbol(c->m, name, &symbol) ? machine_view(c->m, symbol.address, 2) : NULL;
    return bytes != NULL ? load16(bytes) : 0;
}

/* Start-up code may have moved the stack. Open Watcom's and Borland's say where it now ends. */
static emu16_status enter_main(void *context, emu16_activation *call)
{
    (void)call;
    check *c = context;
    const program_state *program = program_current(c->blocks);
    if (program == NULL || current(c)->has_entered_main)
        return EMU16_OK;
    *(bool *)MACHINE_EDIT(c->m, &current(c)->has_entered_main) = true;
    const uint16_t sp = check_registers(c)->sp;
    const bool has_moved = !is_on_stack(c, stack_location(c, sp));
    const location top = has_moved ? stack_location(c, sp) + 2 : current(c)->bounds.top;
    const uint16_t low = program->psp != 0 ? word_named(c, "_STACKLOW") : 0;
    const uint16_t length = word_named(c, "_stklen");
    /* With far data, Borland's stack has a segment to itself, of which start-up code has used a
     * little. */
    const bool fills_segment = length > sp && check_registers(c)->ss != check_registers(c)->ds;
    if (low != 0 || (has_moved && fills_segment))
        set_bounds(c, stack_location(c, low), top);
    else if (has_moved)
        set_bounds(c, length <= sp ? top - length : top, top);
    return EMU16_OK;
}

/* A program has one such finding. Whatever follows may come from the overwritten memory. */
static void report(check *c, uint32_t stack, const char *what, bool is_departure)
{
    const uint64_t errors = c->findings->state->totals.errors;
    const emu16_registers *r = check_registers(c);
    finding_record record = findings_begin(c->findings, EMU16_FOUND_STACK_OVERFLOW, false, 0);
    record.key += modules_generation(c->m) << 32;
    record.where = stack;
    /* So small a stack only satisfies the linker, and the program may own all that is below it. */
    record.is_note = current(c)->bounds.top - current(c)->bounds.low - 1 < TOKEN_STACK &&
                     check_is_nameless(c, code_pointer(r)) && is_departure;
    record.pointer = stack_pointer(r);
    findings_add(c->findings, &record, NULL, "the stack, now at %04X:%04X, %s", r->ss, r->sp, what);
    if (!record.is_note) {
        *(bool *)MACHINE_EDIT(c->m, &current(c)->has_overflowed) = true;
        findings_blame_call(c->findings, check_innermost_call(c));
    }
    if (c->findings->state->totals.errors != errors)
        findings_mute(c->findings, true);
}

static void unmute(void *context)
{
    findings_mute(((check *)context)->findings, false);
}

static void on_exiting(void *context, uint16_t owner)
{
    (void)owner;
    unmute(context);
}

/* SP has left the stack. That is an overflow unless the program has moved it on purpose. */
static bool check_departure(check *c, bool is_near_edge, size_t skipped)
{
    emu16_far frames[EMU16_MAX_FRAMES + 1];
    const size_t total = emu16_backtrace(c->m, frames, EMU16_MAX_FRAMES + skipped);
    if (total <= skipped ||
        !(is_near_edge || is_on_stack(c, stack_location(c, check_registers(c)->bp))) ||
        idiom_switches_stacks(c->m, frames + skipped, total - skipped))
        return false;
    char what[64];
    snprintf(what, sizeof what, "has outgrown its %u bytes",
             current(c)->bounds.top - current(c)->bounds.low);
    report(c, stacks_add(&c->blocks->stacks, c->m, frames + skipped, total - skipped), what, true);
    return true;
}

/* Keeps the places that lie on the same side of both the stack's bounds as the slot does. */
static void narrow_to_side(const check *c, emu16_far slot, stack_span *quiet)
{
    const location at = location_of(c->blocks, slot);
    const location edges[] = {current(c)->bounds.low, current(c)->bounds.top};
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        if (edges[i] <= at)
            quiet->lowest = slot - smaller(at - edges[i], slot - quiet->lowest);
        else
            quiet->highest = slot + smaller(edges[i] - at - 1, quiet->highest - slot);
    }
}

static void on_call(void *context, emu16_far slot, emu16_far outer_slot, stack_span *quiet)
{
    stack_check *self = context;
    check *c = &self->c;
    narrow_to_side(c, slot, quiet);
    self->is_off_stack = !is_on_stack(c, location_of(c->blocks, slot));
    if (self->is_off_stack && is_on_stack(c, location_of(c->blocks, outer_slot)) &&
        emu16_segment_of(slot) == emu16_segment_of(outer_slot))
        (void)check_departure(c, outer_slot - slot <= SMALL_FRAME, 1);
}

static void on_restored(void *context)
{
    ((stack_check *)context)->is_off_stack = false;
}

static void notice(check *c, touch *t)
{
    if (!(t->marks & MARK_GUARD) || (t->marks & MARKS_FORBIDDEN) || t->access == NULL ||
        ((const stack_check *)c)->is_off_stack)
        return;
    const uint16_t sp = check_registers(c)->sp;
    const uint32_t depth = excess(current(c)->bounds.low, stack_location(c, sp));
    if (depth != 0 && depth <= SEGMENT_SIZE - sp)
        (void)check_departure(c, false, 0);
}

/* A large frame can pass over the guard bytes, or wrap round, and be used before any call. */
static bool is_in_frame_off_stack(const check *c, const touch *t, const instruction *now)
{
    const operand *memory = touch_operand(t, now);
    return memory != NULL && memory->base == REGISTER_BP && memory->segment == REGISTER_SS &&
           !is_on_stack(c, stack_location(c, check_registers(c)->sp));
}

static bool explain(check *c, touch *t, finding_record *record)
{
    if (current(c)->has_overflowed && findings_is_blamed(c->findings))
        return true;
    const emu16_registers *r = check_registers(c);
    const instruction now = touch_instruction(c);
    /* A stack that has a segment to itself goes on at the top of that segment. */
    const stack_bounds bounds = current(c)->bounds;
    if (emu16_segment_of(t->pointer) == r->ss && bounds.low < bounds.top &&
        bounds.low - stack_location(c, 0) < TOKEN_STACK && r->sp >= SEGMENT_SIZE - LARGEST_FRAME &&
        !is_on_stack(c, stack_location(c, r->sp))) {
        report(c, record->where, "has wrapped round from the bottom of its segment", false);
        return true;
    }
    const bool is_push = t->access != NULL && instruction_memory(&now)->kind != OPERAND_MEMORY;
    if (emu16_segment_of(t->pointer) != r->ss ||
        (uint16_t)(r->sp - emu16_offset_of(t->pointer)) > 4 ||
        !(is_push || t->fault == EMU16_FAULT_STACK))
        return is_in_frame_off_stack(c, t, &now) && check_departure(c, false, 0);
    report(c, record->where,
           is_push ? "has run into memory that is not its own" : "has run out of its segment",
           false);
    return true;
}

static emu16_status enter_overflow(void *context, emu16_activation *call)
{
    (void)call;
    check *c = context;
    report(c, regions_stack(c->blocks, false),
           "has no room for a frame, as the program's own check has found", false);
    return EMU16_OK;
}

/* Microsoft's run-time error 0. */
static emu16_status enter_run_time_error(void *context, emu16_activation *call)
{
    return check_registers(context)->ax == 0 ? enter_overflow(context, call) : EMU16_OK;
}

static void on_symbols_changed(void *context)
{
    static const struct {
        const char *name;
        emu16_status (*enter)(void *context, emu16_activation *call);
    } ways[] = {{NULL, enter_main},
                {"__STKOVERFLOW", enter_overflow},
                {"N_OVERFLOW@", enter_overflow},
                {"F_OVERFLOW@", enter_overflow},
                {"_amsg_exit", enter_run_time_error}};
    check *c = context;
    emu16_remove_interceptors(c->m, c);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const emu16_status status = program_intercept(
            c->blocks, ways[i].name, (emu16_interceptor){.enter = ways[i].enter, .context = c});
        if (status != EMU16_OK)
            machine_halt(c->m, status);
    }
}

static emu16_status start(check *c)
{
    machine_watch_calls(c->m, on_call, c);
    return EMU16_OK;
}

const check_part stack_part = {.size = sizeof(stack_check),
                               .state_size = (MAX_PROGRAMS + 1) * sizeof(program_stack),
                               .start = start,
                               .events = {.symbols_changed = on_symbols_changed,
                                          .loaded = on_loaded,
                                          .task_started = on_task_started,
                                          .called = unmute,
                                          .exiting = on_exiting,
                                          .restored = on_restored},
                               .notice = notice,
                               .explain = explain};
