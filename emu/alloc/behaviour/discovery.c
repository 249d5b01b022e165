/* Tries each function of a module at its first call, and keeps what the trials show. */
#include <stdlib.h>
#include <string.h>

#include "alloc/behaviour/study.h"
#include "alloc/regions.h"
#include "base/error.h"
#include "machine/rehearsal.h"

/* Code that makes new functions without end gets no more trials after this many. */
#define MAX_EXAMINED 50000U
#define KEPT_STUDIES 16U
#define PSP_BYTES 0x100U
/* KERNEL keeps the bounds of the local heap and of the stack in the first bytes of DGROUP. */
#define INSTANCE_BYTES 16U
#define INSTANCE_LOCAL_HEAP 0x06U
#define INSTANCE_STACK_TOP 0x0EU

/* The values in a study's `seen`. */
enum {
    SEEN = 1,
    SEEN_WITH_LESSON
};

static const char discovery_key;

const allocator_form heaps_own_code = {"the heap's own code", ALLOCATOR_UPKEEP, ALLOCATOR_FAR, ""};

discovery *discovery_of(const tracker *t)
{
    return machine_attached(t->m, &discovery_key);
}

static bool is_loaded(const emu16 *m, const study *s)
{
    const loaded_module *loaded;
    for (size_t i = 0; (loaded = module_at(m, i)) != NULL; i++) {
        if (loaded->data_segment == s->known.data_segment && strcmp(loaded->name, s->module) == 0)
            return true;
    }
    return false;
}

study *study_of(const discovery *d, const study_progress *progress)
{
    study *s = d != NULL && progress != NULL && progress->study != 0
                   ? d->studies.items[progress->study - 1]
                   : NULL;
    return s != NULL && s->known.is_library && !is_loaded(d->t->m, s) ? NULL : s;
}

static const study_progress *progress_of_program(const tracker *t)
{
    return program_current(t) != NULL ? &program_current(t)->progress : NULL;
}

study *study_of_program(const discovery *d, const tracker *t)
{
    return study_of(d, progress_of_program(t));
}

const study_progress *study_progress_at(const tracker *t, size_t index)
{
    const size_t programs = t->state->program_count;
    if (index < programs)
        return &t->state->programs[index].progress;
    return index - programs < t->state->library_count ? &t->state->libraries[index - programs]
                                                      : NULL;
}

/* That of the DLL which holds the code, if it has a study; and otherwise the program's. */
static const study_progress *progress_for(const discovery *d, emu16_far code)
{
    const tracker *t = d->t;
    uint32_t position;
    const loaded_module *owner =
        t->state->library_count != 0 ? module_holding(t->m, code, &position) : NULL;
    for (uint32_t i = 0; owner != NULL && owner->is_library && i < t->state->library_count; i++) {
        const study_progress *library = &t->state->libraries[i];
        if (d->studies.items[library->study - 1]->known.data_segment == owner->data_segment)
            return library;
    }
    return progress_of_program(t);
}

/* A Win16 program's variables end with its stack, and a DLL's where its local heap starts. */
static location end_of_variables(const tracker *t, const recognition *known)
{
    const emu16_far dgroup = emu16_make_far(known->data_segment, 0);
    const uint32_t end = convention_load(
        t->m, dgroup + (known->is_library ? INSTANCE_LOCAL_HEAP : INSTANCE_STACK_TOP), 2);
    return location_of(t, dgroup) +
           (end != 0 ? end : cpu_get_descriptor(machine_cpu(t->m), known->data_segment).limit + 1);
}

bool study_begin_probe(discovery *d, study *s, probe *p)
{
    emu16 *m = d->t->m;
    if (s->known.psp == 0)
        s->known.image_end = end_of_variables(d->t, &s->known);
    *p = (probe){m,
                 d->t->space,
                 &d->t->catalog,
                 &s->known,
                 emu16_get_registers(m),
                 .before = d->memory_before};
    if (rehearsal_begin(m))
        return true;
    machine_halt(m, error_no_memory(machine_error(m)));
    return false;
}

/* ---- Each function, at its first call ---- */

static const lesson *lesson_due(const study_progress *progress, const study *s, emu16_far function)
{
    const uint32_t number = number_map_get(&s->lesson_of, function);
    const lesson *l = number != 0 ? &s->lessons.items[number - 1] : NULL;
    const uint64_t known = progress->known_functions;
    return l != NULL && (l->functions & ~known) != 0 && (known != 0 || !l->needs_heap) ? l : NULL;
}

/* `s` is the function's study, or NULL. */
static bool is_settled(const tracker *t, const study *s, emu16_far function)
{
    return s == NULL || s->goal != DISCOVER_HEAP || s->examined >= MAX_EXAMINED || t->has_no_heap ||
           t->state->is_full || number_map_get(&s->seen, function) == SEEN;
}

static bool ignores(void *context, emu16_far stack, emu16_far function, stack_span *quiet)
{
    const discovery *d = context;
    if (study_of_program(d, d->t) != NULL) {
        program_note_call(d->t, stack);
        program_narrow_to_quiet(d->t, stack, quiet);
    }
    return is_settled(d->t, study_of(d, progress_for(d, function)), function);
}

static bool is_curious(void *context, emu16_far stack, emu16_far function)
{
    const discovery *d = context;
    tracker *t = d->t;
    if (study_of_program(d, t) != NULL)
        program_note_call(t, stack);
    const study_progress *progress = progress_for(d, function);
    const study *s = study_of(d, progress);
    return !is_settled(t, s, function) &&
           (number_map_get(&s->seen, function) == 0 || lesson_due(progress, s, function) != NULL) &&
           tracker_inside(t, IN_HEAP | IN_POOL) == 0;
}

static bool is_intercepted(const tracker *t, emu16_far address)
{
    for (size_t i = 0; i < t->functions.count; i++) {
        const known_function *known = &t->functions.items[i];
        if (known->is_loaded &&
            location_of(t, known->is.interceptor.function.address) == location_of(t, address))
            return true;
    }
    return false;
}

/*
 * Code that uses a heap's variables is the heap's: heapwalk, coreleft, MemAvail and the like. But
 * Pascal's are public, so there it must also share the allocator's segment.
 */
static bool is_heaps_own(const real_call *real)
{
    return real->uses != NULL && (real->has_returned || real->is_cut_short) &&
           (real->uses->style != STYLE_PASCAL ||
            emu16_segment_of(real->callee.function.address) ==
                emu16_segment_of(real->uses->allocate.function.address));
}

/* It may have freed or allocated a block, in a way that no trial has matched. */
static bool is_not_understood(const real_call *real)
{
    return real->has_returned && real->writes_variable &&
           (real->is_given_block ||
            (real->writes_variable_again && real->changes_result && !real->gives_status));
}

void discovery_give_up(tracker *t, emu16_far function)
{
    tracker_edit(t)->is_full = true;
    error_set(
        &t->lost_track, EMU16_NOT_FOUND,
        "checking ended early, as the function at %s changes the heap%s in a way that was not "
        "recognised",
        emu16_label_of(t->m, function).text, t->state->program_count > 1 ? " of a child" : "");
}

static lesson examine(probe *p, const routine *callee)
{
    const real_call real = probe_real_call(p, callee);
    if (probe_allocating(p, &real))
        return (lesson){.functions = p->added};
    const bool is_other = !probe_freeing(p, &real) && is_heaps_own(&real);
    if (is_other) {
        const routine r =
            probe_shape(callee, &heaps_own_code, real.uses->allocate.family, EMU16_CDECL);
        probe_add_function(p, &r, real.uses);
    }
    return (lesson){p->added, true, is_other && is_not_understood(&real)};
}

/* This grows whenever more is known of what is a heap's. */
static uint32_t count_heap_parts(const recognition *known)
{
    uint32_t count = known->heap_count;
    for (uint32_t i = 0; i < known->heap_count; i++)
        count += known->heaps[i].variables.count;
    return count;
}

/* False if the host is out of memory. */
static bool learn(discovery *d, study *s, const routine *callee)
{
    tracker *t = d->t;
    const emu16_far address = callee->function.address;
    const uint32_t heaps = s->known.heap_count;
    const uint32_t parts = count_heap_parts(&s->known);
    lesson fresh = {0};
    probe p;
    s->examined++;
    if (heaps == 0 && s->main.function.address == 0 && s->known.psp != 0)
        s->known.data_segment = callee->function.data_segment;
    if (address != s->main.function.address && !is_intercepted(t, address) &&
        probe_is_studied_code(t->m, &s->known, address) && study_begin_probe(d, s, &p)) {
        fresh = examine(&p, callee);
        rehearsal_end(t->m);
    }
    for (found_heap *heap = s->known.heaps + heaps; heap < s->known.heaps + s->known.heap_count;
         heap++) {
        heap->when_found = cpu_take_snapshot(machine_cpu(t->m));
        heap->kind.has_unseen_blocks =
            number_map_get(&s->called, heap->allocate.function.address) != 0;
    }
    /* A function that meant nothing before may belong to the new heap, or use the new variables. */
    if (count_heap_parts(&s->known) != parts) {
        free(s->seen.entries);
        s->seen = (number_map){0};
    }
    if (fresh.functions != 0 &&
        !(ARRAY_PUSH(&s->lessons, fresh) &&
          number_map_put(&s->lesson_of, address, (uint32_t)s->lessons.count)))
        return false;
    return number_map_put(&s->called, address, 1) &&
           number_map_put(&s->seen, address,
                          number_map_get(&s->lesson_of, address) != 0 ? SEEN_WITH_LESSON : SEEN);
}

static void on_first_call(discovery *d, control_flow call)
{
    tracker *t = d->t;
    const routine callee = probe_callee(t->m, call);
    const emu16_far address = callee.function.address;
    const study_progress *progress = progress_for(d, address);
    study *s = study_of(d, progress);
    if (s == NULL)
        return;
    if (!s->known.is_library)
        program_note_first_call(t, s->known.heaps[0].style != STYLE_PASCAL);
    if (lesson_due(progress, s, address) == NULL && !learn(d, s, &callee))
        machine_halt(t->m, error_no_memory(machine_error(t->m)));
    const lesson *due = lesson_due(progress, s, address);
    if (due == NULL)
        return;
    *(uint64_t *)MACHINE_EDIT(t->m, &progress->known_functions) |= due->functions;
    if (due->is_not_understood)
        discovery_give_up(t, address);
    machine_note_symbols(t->m);
}

void discovery_settle(tracker *t)
{
    discovery *d = discovery_of(t);
    study *s = study_of_program(d, t);
    probe p;
    if (s == NULL || program_current(t)->has_started || t->has_no_heap)
        return;
    if (!s->has_looked_for_main && !emu16_call_pending(t->m) && study_begin_probe(d, s, &p)) {
        const loaded_module program = *module_at(t->m, 0);
        s->main = s->known.psp != 0 ? start_find_main(t->m, &program)
                                    : start_find_win_main(t->m, &s->known);
        if (s->known.psp != 0)
            s->known.data_segment = s->main.function.data_segment;
        s->known.has_near_data = s->main.model != 0 && !convention_has_far_data(s->main.model);
        s->has_looked_for_main = true;
        rehearsal_end(t->m);
    }
    /* Where the symbols name main, it is intercepted already. */
    const found_main main = program_current(t)->main == 0 ? s->main : (found_main){0};
    program_start(t, &main.function, main.exit);
    if (s->main.model != 0)
        modules_learn_from_main(t->m, &s->main.function, s->main.model);
    if (s->main.function.address != 0)
        machine_note_symbols(t->m);
}

static void step_in(void *context, control_flow call)
{
    discovery *d = context;
    if (call == FLOW_NEXT)
        discovery_settle(d->t);
    else
        on_first_call(d, call);
}

void discovery_on_restored(tracker *t)
{
    if (study_of_program(discovery_of(t), t) != NULL && !program_current(t)->has_started)
        machine_summon_scout(t->m);
}

/* ---- Starting ---- */

static void forget_trials(study *s)
{
    for (uint32_t i = 0; i < s->known.heap_count; i++) {
        cpu_free_snapshot(s->known.heaps[i].when_found);
        s->known.heaps[i].when_found = NULL;
    }
    free(s->seen.entries);
    s->seen = (number_map){0};
}

/* The debugger may come back to a child that has ended, so the latest few keep all they have. */
static void forget_old_children(discovery *d)
{
    study *old = d->studies.count > KEPT_STUDIES
                     ? d->studies.items[d->studies.count - KEPT_STUDIES - 1]
                     : NULL;
    bool is_running = false;
    const study_progress *progress;
    for (size_t i = 0; (progress = study_progress_at(d->t, i)) != NULL; i++)
        is_running |= study_of(d, progress) == old;
    if (old != NULL && !is_running)
        forget_trials(old);
}

static void release(void *object)
{
    discovery *d = object;
    for (size_t i = 0; i < d->studies.count; i++) {
        study *s = d->studies.items[i];
        forget_trials(s);
        free(s->called.entries);
        free(s->lesson_of.entries);
        free(s->lessons.items);
        free(s);
    }
    free((void *)d->studies.items);
}

static discovery *open_discovery(tracker *t)
{
    discovery *d = discovery_of(t);
    if (d != NULL)
        return d;
    const starvation *starved = machine_reserve(t->m, sizeof *starved);
    d = starved != NULL ? machine_attach(t->m, &discovery_key, sizeof *d, release) : NULL;
    if (d == NULL)
        return NULL;
    d->t = t;
    d->starved = starved;
    d->scout = (machine_scout){is_curious, ignores, step_in, d};
    return machine_set_scout(t->m, &d->scout) == EMU16_OK ? d : NULL;
}

static void find_image(const tracker *t, const loaded_module *program, recognition *known)
{
    const emu16_registers r = emu16_get_registers(t->m);
    known->psp = program->psp;
    known->is_library = program->is_library;
    if (program->psp != 0) {
        known->image_start = location_of(t, emu16_make_far(program->psp, PSP_BYTES));
        known->image_end = r.ss != r.cs ? location_of(t, emu16_make_far(r.ss, 0)) : 0;
    } else {
        known->data_segment = program->data_segment;
        known->image_start = location_of(t, emu16_make_far(program->data_segment, INSTANCE_BYTES));
    }
}

/* A DLL takes the place of one that has gone. NULL if there are too many. */
static const study_progress *place_for_library(const discovery *d, const loaded_module *library)
{
    const tracker_state *state = d->t->state;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < state->library_count; i++) {
        const study *s = study_of(d, &state->libraries[i]);
        if (s != NULL && s->known.data_segment != library->data_segment)
            tracker_edit(d->t)->libraries[kept++] = state->libraries[i];
    }
    tracker_edit(d->t)->library_count = smaller(kept + 1, MAX_STUDIED_LIBRARIES);
    return kept < MAX_STUDIED_LIBRARIES ? &state->libraries[kept] : NULL;
}

emu16_status discovery_begin(tracker *t, const loaded_module *loaded, discovery_goal goal)
{
    discovery *d = open_discovery(t);
    if (d == NULL)
        return emu16_last_error(t->m)->code;
    study *s = calloc(1, sizeof *s);
    if (s == NULL || !ARRAY_PUSH(&d->studies, s)) {
        free(s);
        return error_no_memory(machine_error(t->m));
    }
    s->goal = goal;
    s->module = loaded->name;
    s->may_lack_heap = loaded->psp == 0 && loaded->doubt == NULL;
    s->is_users_program = !loaded->is_library && t->state->program_count == 1;
    find_image(t, loaded, &s->known);
    /* With no DGROUP there is nowhere to keep a heap's variables. */
    if (loaded->is_library && loaded->data_segment == 0)
        return EMU16_OK;
    const study_progress *progress =
        loaded->is_library ? place_for_library(d, loaded) : progress_of_program(t);
    if (progress == NULL) {
        s->may_lack_heap = false;
        return EMU16_OK;
    }
    *(study_progress *)MACHINE_EDIT(t->m, progress) =
        (study_progress){(uint32_t)d->studies.count, 0};
    forget_old_children(d);
    /* The interceptors of an earlier copy of the DLL must go. */
    if (loaded->is_library)
        machine_note_symbols(t->m);
    else
        machine_summon_scout(t->m);
    return EMU16_OK;
}

bool discovery_resizes_null(tracker *t, const allocator *function)
{
    recognition nothing = {0};
    probe p = {t->m, t->space, &t->catalog, &nothing, .base = emu16_get_registers(t->m)};
    if (!rehearsal_begin(t->m))
        return false;
    const bool allocates = probe_resizes_null(&p, function);
    rehearsal_end(t->m);
    return allocates;
}
