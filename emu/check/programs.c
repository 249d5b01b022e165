/* What belongs to a running program: its way through main and exit, its stack and its null zone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "check/checker.h"
#include "check/idioms.h"
#include "machine/modules.h"

#define GUARD_BYTES 64U
/* A frame that is larger than this has a frame pointer. */
#define SMALL_FRAME 128U

/* Borland's start-up keeps a copyright line at the start of DGROUP, and checks it at exit. */
#define BORLAND_NULL_BYTES 32U
#define PSP_NULL_BYTES 2U

const program_state *programs_current(const checker *c)
{
    const uint32_t count = c->state->program_count;
    return count != 0 ? &c->state->programs[(count < MAX_PROGRAMS ? count : MAX_PROGRAMS) - 1]
                      : NULL;
}

static program_state *edit_current(checker *c)
{
    const program_state *program = programs_current(c);
    return program != NULL ? checker_poke(c, program, sizeof *program) : NULL;
}

static const char *name_of_main(checker *c)
{
    return emu16_has_symbol(c->m, "WinMain", NULL) ? "WinMain"
           : emu16_has_symbol(c->m, "main", NULL)  ? "main"
                                                   : NULL;
}

bool programs_is_starting(const checker *c)
{
    return programs_current(c) != NULL && programs_current(c)->awaits_main;
}

void programs_skip_start(checker *c)
{
    if (programs_is_starting(c))
        edit_current(c)->awaits_main = false;
}

/* ---- The null zone ---- */

static void mark_null_zone(checker *c, const loaded_module *loaded)
{
    const symbol_table *symbols = loaded->symbols;
    if (symbols == NULL || !symbols->has_dgroup || loaded->data_segment == 0)
        return;
    const uint32_t position = symbols_position(symbols, emu16_make_far(symbols->dgroup, 0));
    const symbol_segment *first = symbols_segment_at(symbols, position);
    uint32_t size = symbols_find(symbols, "_checknull") != NULL ? BORLAND_NULL_BYTES : 0;
    if (first != NULL && strcasecmp(first->name + (first->name[0] == '_'), "NULL") == 0)
        size = first->position + first->size - position;
    if (!c->is_dos && size > INSTANCE_NULL_BYTES)
        size = INSTANCE_NULL_BYTES;
    regions_paint(c, location_of(c, emu16_make_far(loaded->data_segment, 0)), size, 0, MARK_NULL);
}

/* ---- Beginning and ending ---- */

void programs_set_stack(checker *c, location low, location top)
{
    program_state *program = edit_current(c);
    if (program == NULL || !c->is_checking)
        return;
    if (program->stack_low < program->stack_top)
        regions_paint(c, program->stack_low - GUARD_BYTES, GUARD_BYTES, MARK_GUARD, 0);
    const bool is_sound = low >= GUARD_BYTES && low < top;
    program->stack_low = is_sound ? low : top;
    program->stack_top = top;
    if (is_sound) {
        regions_paint(c, low - GUARD_BYTES, GUARD_BYTES, 0, MARK_GUARD);
        regions_paint(c, low, top - low, MARK_UNWRITTEN, 0);
    }
    /* A COM file's stack may reach down to its heap. */
    const region *r = catalog_before(&c->catalog, LEVEL_HEAP, top);
    program->stack_has_marks = r != NULL && r->start + r->extent > low;
    programs_spare_stack(c);
}

void programs_spare_stack(checker *c)
{
    const program_state *program = programs_current(c);
    emu16_address address = 0;
    uint32_t size = 0;
    if (program != NULL && !program->stack_has_marks)
        size = regions_address(c, program->stack_low, program->stack_top - program->stack_low,
                               &address);
    machine_spare_stack(c->m, size != 0 ? address : 0, size);
}

void programs_note_marks(checker *c, location start, uint32_t size)
{
    const program_state *program = programs_current(c);
    if (program == NULL || program->stack_has_marks || start >= program->stack_top ||
        start + size <= program->stack_low)
        return;
    edit_current(c)->stack_has_marks = true;
    programs_spare_stack(c);
}

void programs_begin(checker *c, uint16_t psp)
{
    checker_edit(c)->program_count++;
    const loaded_module *newest = module_at(c->m, 0);
    *edit_current(c) = (program_state){.psp = psp,
                                       .awaits_main = name_of_main(c) != NULL && newest != NULL &&
                                                      (newest->symbols != NULL || !c->is_dos)};
    if (!c->is_dos || !c->is_checking)
        return;
    memcpy(checker_edit(c)->first_vectors, cpu_peek(c->cpu, 0), sizeof c->state->first_vectors);
    /* An EXE's stack has a segment of its own. A COM file's has no known end. */
    const emu16_registers *r = cpu_registers(c->cpu);
    const location base = location_of(c, emu16_make_far(r->ss, 0));
    const location top = base + (r->sp != 0 ? r->sp : SEGMENT_BYTES);
    programs_set_stack(c, r->ss == psp ? top : base, top);
    if (r->ss == psp)
        regions_paint(c, base, PSP_NULL_BYTES, 0, MARK_NULL);
}

/* A DOS map gives the entry point. One that is left over from another build would derail the run.
 */
bool programs_has_wrong_map(checker *c)
{
    const loaded_module *loaded = module_at(c->m, 0);
    emu16_far entry;
    if (!c->is_dos || loaded == NULL || loaded->symbols == NULL || !loaded->symbols->has_entry ||
        !module_relocate(loaded, loaded->symbols->entry, &entry))
        return false;
    const emu16_registers *r = cpu_registers(c->cpu);
    return location_of(c, entry) != location_of(c, emu16_make_far(r->cs, r->ip));
}

void programs_on_loaded(checker *c)
{
    if (c->is_dos || (programs_current(c) == NULL && name_of_main(c) != NULL))
        programs_begin(c, c->is_dos ? cpu_registers(c->cpu)->ds : 0);
    if (c->is_checking && c->generation != c->distrusted)
        mark_null_zone(c, module_at(c->m, 0));
}

void programs_end(checker *c, uint16_t psp)
{
    const program_state *program = programs_current(c);
    if (program == NULL || program->psp != psp)
        return;
    if (c->is_checking)
        (void)leaks_find(c, 0, psp, 0);
    checker_edit(c)->program_count--;
    programs_spare_stack(c);
}

/* ---- Stack overflow ---- */

void programs_report_overflow(checker *c, uint32_t stack, const char *what)
{
    const emu16_registers *r = cpu_registers(c->cpu);
    finding_record record = {.key = findings_key(c, GROUP_STACK, 0) + c->generation * GROUP_COUNT,
                             .kind = EMU16_FOUND_STACK_OVERFLOW,
                             .where = stack,
                             .pointer = emu16_make_far(r->ss, r->sp)};
    if (!findings_repeat(c, record.key, 1))
        findings_add(c, &record, NULL, "the stack, now at %04X:%04X, %s", r->ss, r->sp, what);
}

static bool is_on_stack(const checker *c, const program_state *program, emu16_far pointer)
{
    return location_of(c, pointer) - program->stack_low < program->stack_top - program->stack_low;
}

/* SP has left the stack. That is an overflow unless the program has moved it on purpose. */
static void check_departure(checker *c, bool is_near_edge, size_t skipped_frames)
{
    const program_state *program = programs_current(c);
    const emu16_registers *r = cpu_registers(c->cpu);
    emu16_far frames[EMU16_MAX_FRAMES + 1];
    const size_t total = emu16_backtrace(c->m, frames, EMU16_MAX_FRAMES + skipped_frames);
    if (total <= skipped_frames ||
        !(is_near_edge || is_on_stack(c, program, emu16_make_far(r->ss, r->bp))) ||
        idiom_switches_stacks(c->m, frames + skipped_frames, total - skipped_frames))
        return;
    char what[64];
    snprintf(what, sizeof what, "has outgrown its %u bytes",
             program->stack_top - program->stack_low);
    programs_report_overflow(
        c, stacks_add(&c->stacks, c->m, frames + skipped_frames, total - skipped_frames), what);
}

void programs_on_call(void *context, emu16_far slot, emu16_far outer_slot)
{
    checker *c = context;
    const program_state *program = programs_current(c);
    c->is_off_stack = program != NULL && !is_on_stack(c, program, slot);
    if (c->is_off_stack && is_on_stack(c, program, outer_slot) &&
        emu16_segment_of(slot) == emu16_segment_of(outer_slot))
        check_departure(c, outer_slot - slot <= SMALL_FRAME, 1);
}

void programs_on_guard(checker *c)
{
    const program_state *program = programs_current(c);
    const emu16_registers *r = cpu_registers(c->cpu);
    const location sp = location_of(c, emu16_make_far(r->ss, r->sp));
    if (program != NULL && !c->is_off_stack && sp < program->stack_low &&
        program->stack_low - sp <= SEGMENT_BYTES - r->sp)
        check_departure(c, false, 0);
}

/* ---- Functions that mark the way ---- */

static bool read_word(checker *c, const char *name, uint16_t *value)
{
    emu16_symbol symbol;
    const uint8_t *bytes =
        emu16_has_symbol(c->m, name, &symbol) ? machine_view(c->m, symbol.address, 2) : NULL;
    *value = bytes != NULL ? load16(bytes) : 0;
    return *value != 0;
}

/* Start-up code may have moved the stack; Open Watcom's and Borland's say where it now ends. */
static emu16_status enter_main(void *context, emu16_activation *call)
{
    (void)call;
    checker *c = context;
    const program_state *program = programs_current(c);
    if (program == NULL || !program->awaits_main)
        return EMU16_OK;
    programs_skip_start(c);
    const emu16_registers *r = cpu_registers(c->cpu);
    const emu16_far stack = emu16_make_far(r->ss, r->sp);
    const bool has_moved = !is_on_stack(c, program, stack);
    const location top = has_moved ? location_of(c, stack) + 2 : program->stack_top;
    uint16_t word;
    if (c->is_dos && read_word(c, "_STACKLOW", &word))
        programs_set_stack(c, location_of(c, emu16_make_far(r->ss, word)), top);
    else if (has_moved)
        programs_set_stack(c, read_word(c, "_stklen", &word) && word <= r->sp ? top - word : top,
                           top);
    return EMU16_OK;
}

static emu16_status leave_main(void *context, emu16_activation *call)
{
    checker *c = context;
    const emu16_location caller = emu16_locate(c->m, call->caller);
    const bool is_recursive = caller.symbol.name != NULL && name_of_main(c) != NULL &&
                              strcasecmp(caller.symbol.name, name_of_main(c)) == 0;
    if (programs_current(c) != NULL && !is_recursive)
        edit_current(c)->has_left_main = true;
    return EMU16_OK;
}

static emu16_status enter_exit(void *context, emu16_activation *call)
{
    (void)call;
    checker *c = context;
    if (programs_current(c) != NULL)
        edit_current(c)->at_exit = *cpu_registers(c->cpu);
    return EMU16_OK;
}

static emu16_status enter_overflow(void *context, emu16_activation *call)
{
    (void)call;
    checker *c = context;
    if (c->is_checking)
        programs_report_overflow(c, checker_stack(c, false),
                                 "has no room for a frame, as the program's own check has found");
    return EMU16_OK;
}

/* Microsoft's run-time error 0. */
static emu16_status enter_run_time_error(void *context, emu16_activation *call)
{
    return cpu_registers(((checker *)context)->cpu)->ax == 0 ? enter_overflow(context, call)
                                                             : EMU16_OK;
}

emu16_status programs_intercept(checker *c)
{
    const struct {
        const char *name;
        emu16_status (*enter)(void *context, emu16_activation *call);
    } ways[] = {{name_of_main(c), enter_main},     {"exit", enter_exit},
                {"__STKOVERFLOW", enter_overflow}, {"N_OVERFLOW@", enter_overflow},
                {"F_OVERFLOW@", enter_overflow},   {"_amsg_exit", enter_run_time_error}};
    emu16_status status = EMU16_OK;
    for (size_t i = 0; i < COUNT_OF(ways) && status == EMU16_OK; i++) {
        emu16_interceptor way = {
            .enter = ways[i].enter, .leave = i == 0 ? leave_main : NULL, .context = c};
        emu16_symbol symbol;
        if (ways[i].name != NULL && emu16_has_symbol(c->m, ways[i].name, &symbol) &&
            symbol.is_code && emu16_find_function(c->m, ways[i].name, &way.function) == EMU16_OK)
            status = emu16_intercept(c->m, &way);
    }
    return status;
}
