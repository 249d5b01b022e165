/*
 * The CPU announces each straight run of instructions. What the machine's counts gain until the
 * next announcement is that run's cost, so the hook only adds to the run; its instructions get
 * their shares when someone asks.
 */
#include "report/tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "machine/modules.h"
#include "report/branches.h"

typedef struct tally_run {
    uint64_t key, count, cycles, falls;
    emu16_address end;
    uint32_t next[2]; /* the runs that last came after a jump from it, and after no jump */
    uint32_t first_member, first_site, last_site;
    uint32_t routine;
    uint16_t instructions;
    uint8_t flow;        /* of its last instruction */
    bool spans_routines; /* one runs on into the next */
} tally_run;

/* Where the CPU stood when it last gave way to a service or the host. */
typedef struct yield_point {
    bool is_pending;
    emu16_far code, stack;
    uint32_t caller; /* of any code that the CPU is sent to: an INT's site, or GRAPH_OUTSIDE */
} yield_point;

struct emu16_profile {
    emu16 *machine;
    cpu *cpu;
    decoder *decoder;
    emu16_observer observer;
    ARRAY(tally_site) sites;
    ARRAY(tally_routine) routines;
    ARRAY(char *) segment_names;
    number_map site_index, routine_index; /* to an index plus one, as is `run_index` */
    /* These three are emptied when the modules change, as an address may then hold other code. */
    ARRAY(tally_run) runs;
    ARRAY(uint32_t) members; /* each run's sites */
    number_map run_index;
    uint64_t generation;
    tally_run *current;
    graph_cost at_current;
    call_graph graph;
    uint32_t last_site;
    yield_point yield;
    bool lists_unrun; /* coverage needs the code that has not run, and a profile does not */
    bool lacks_branches, is_out_of_memory;
};

/* ---- Sites ---- */

static const char *name_segment(emu16_profile *p, uint16_t segment)
{
    char *name;
    if (!ARRAY_RESERVE(&p->segment_names, p->segment_names.count + 1) ||
        asprintf(&name, "(unnamed code in segment %04X)", segment) < 0)
        return NULL;
    return p->segment_names.items[p->segment_names.count++] = name;
}

/* The routine's index plus one, or 0 if the host is out of memory. */
static uint32_t routine_at(emu16_profile *p, emu16_far address, const emu16_symbol *symbol)
{
    const uint64_t key =
        symbol->name != NULL ? (uintptr_t)symbol->link_name : emu16_segment_of(address);
    const uint32_t known = number_map_get(&p->routine_index, key);
    if (known != 0)
        return known;
    tally_routine routine = {symbol->name, symbol->module, NULL};
    if (symbol->name != NULL)
        routine.file = emu16_locate(p->machine, symbol->address).file;
    else
        routine.name = name_segment(p, emu16_segment_of(address));
    return routine.name != NULL && ARRAY_PUSH(&p->routines, routine) &&
                   number_map_put(&p->routine_index, key, (uint32_t)p->routines.count)
               ? (uint32_t)p->routines.count
               : 0;
}

/* NULL if the host is out of memory. */
static tally_site *site_at(emu16_profile *p, emu16_far address)
{
    const emu16_location place = emu16_locate(p->machine, address);
    const uint32_t routine = routine_at(p, address, &place.symbol);
    const uint64_t key =
        (uint64_t)routine << 32 | (place.symbol.name != NULL ? place.offset : address);
    const uint32_t known = number_map_get(&p->site_index, key);
    if (known != 0)
        return &p->sites.items[known - 1];
    const tally_site site = {.address = address,
                             .routine = routine - 1,
                             .function = place.symbol.name,
                             .offset = place.offset,
                             .file = place.file,
                             .line = place.line};
    if (routine != 0 && ARRAY_PUSH(&p->sites, site) &&
        number_map_put(&p->site_index, key, (uint32_t)p->sites.count))
        return &p->sites.items[p->sites.count - 1];
    p->is_out_of_memory = true;
    return NULL;
}

static bool add_branch(void *context, emu16_far address)
{
    tally_site *site = site_at(context, address);
    if (site != NULL && site->size == 0)
        site->flow = FLOW_BRANCH;
    return site != NULL;
}

/* This waits until code from a source file runs, as a packed program has none when it is loaded. */
static void add_branches(emu16_profile *p)
{
    if (p->lacks_branches)
        p->is_out_of_memory |= !branches_find(p->machine, add_branch, p);
    p->lacks_branches = false;
}

/* ---- Runs ---- */

/* The first `instructions` of a run get their fixed costs, and a REP or the last one the rest. */
static void credit(emu16_profile *p, const tally_run *run, size_t instructions, uint64_t count,
                   uint64_t cycles)
{
    const uint32_t *members = &p->members.items[run->first_member];
    tally_site *variable = NULL;
    for (size_t i = 0; i < instructions; i++) {
        tally_site *site = &p->sites.items[members[i]];
        const uint64_t fixed = count * site->fixed_cycles;
        const uint64_t share = fixed < cycles ? fixed : cycles;
        site->count += count;
        site->cycles += share;
        cycles -= share;
        variable = variable != NULL && variable->repeats ? variable : site;
    }
    if (variable != NULL)
        variable->cycles += cycles;
}

static void enter_site(emu16_profile *p, uint32_t site)
{
    const uint32_t routine = p->sites.items[site].routine;
    if (p->graph.running != routine + 1)
        graph_enter(&p->graph, p->last_site, site, routine);
}

/* Takes the graph through a run one instruction at a time. */
static void walk_run(emu16_profile *p, const tally_run *run, graph_cost cost)
{
    p->graph.has_returned = false;
    for (size_t i = 0; i < cost.instructions && i < run->instructions; i++) {
        const uint32_t site = p->members.items[run->first_member + i];
        const uint64_t fixed = p->sites.items[site].fixed_cycles;
        const uint64_t share = fixed < cost.cycles ? fixed : cost.cycles;
        enter_site(p, site);
        p->last_site = site;
        p->graph.clock.cycles += share;
        p->graph.clock.instructions++;
        cost.cycles -= share;
    }
    p->graph.clock.cycles += cost.cycles;
}

/* Returns the run that has just ended, if it reached its last instruction. */
static inline tally_run *end_current_run(emu16_profile *p)
{
    const graph_cost now = {cpu_cycles_8088(p->cpu), cpu_instructions(p->cpu)};
    const graph_cost cost = {now.cycles - p->at_current.cycles,
                             now.instructions - p->at_current.instructions};
    p->at_current = now;
    tally_run *run = p->current;
    p->current = NULL;
    if (run == NULL)
        return NULL;
    if (cost.instructions < run->instructions) { /* a fault or a stop cut it short */
        credit(p, run, cost.instructions, 1, cost.cycles);
        walk_run(p, run, cost);
        return NULL;
    }
    run->count++;
    run->cycles += cost.cycles;
    if (run->spans_routines) {
        walk_run(p, run, cost);
    } else {
        p->graph.clock.cycles += cost.cycles;
        p->graph.clock.instructions += run->instructions;
        p->last_site = run->last_site;
    }
    return run;
}

static void credit_all_runs(emu16_profile *p)
{
    (void)end_current_run(p);
    for (size_t i = 0; i < p->runs.count; i++) {
        tally_run *run = &p->runs.items[i];
        credit(p, run, run->instructions, run->count, run->cycles);
        p->sites.items[run->last_site].falls += run->falls;
        run->count = run->cycles = run->falls = 0;
    }
}

/* Returns the instruction's site. Its text waits for a listing, as disassembling is slow. */
static const tally_site *add_member(emu16_profile *p, emu16_far address, const uint8_t *bytes,
                                    size_t available)
{
    tally_site *site = site_at(p, address);
    if (site == NULL || !ARRAY_PUSH(&p->members, (uint32_t)(site - p->sites.items))) {
        p->is_out_of_memory = true;
        return NULL;
    }
    if (site->size != 0 && site->size <= available && memcmp(site->bytes, bytes, site->size) == 0)
        return site;
    site->size = (uint8_t)larger(decode_length(p->decoder, bytes, available), 1);
    memcpy(site->bytes, bytes, site->size);
    const timing t = timing_of(bytes, site->size, false);
    site->flow = (uint8_t)t.flow;
    site->repeats = t.repeats;
    site->fixed_cycles =
        (uint16_t)(t.once.cycles_8088 - (t.flow == FLOW_BRANCH ? TIMING_UNTAKEN_8088 : 0));
    return site;
}

static __attribute__((noinline)) tally_run *add_run(emu16_profile *p, const emu16_code_run *code,
                                                    uint64_t key)
{
    emu16_far at = emu16_make_far(emu16_get_registers(p->machine).cs, 0);
    emu16_address base = 0;
    emu16_resolve(p->machine, at, &base);
    at = emu16_far_add(at, (int32_t)(code->address - base));

    tally_run run = {
        .key = key, .end = code->address + code->size, .first_member = (uint32_t)p->members.count};
    for (uint32_t left = code->size; run.instructions < code->instructions && left > 0;
         run.instructions++) {
        const uint32_t available =
            smaller(smaller(left, MAX_INSTRUCTION_SIZE), SEGMENT_SIZE - emu16_offset_of(at));
        const uint8_t *bytes = machine_view(p->machine, at, available);
        const tally_site *site = bytes != NULL ? add_member(p, at, bytes, available) : NULL;
        if (site == NULL)
            break;
        run.flow = site->flow;
        left -= site->size;
        at = emu16_far_add(at, site->size);
    }
    if (p->is_out_of_memory || run.instructions == 0)
        return NULL;
    run.first_site = p->members.items[run.first_member];
    run.last_site = p->members.items[p->members.count - 1];
    run.routine = p->sites.items[run.first_site].routine;
    run.spans_routines = p->sites.items[run.last_site].routine != run.routine;
    if (p->sites.items[run.first_site].file != NULL)
        add_branches(p);
    p->is_out_of_memory = p->is_out_of_memory || !ARRAY_PUSH(&p->runs, run) ||
                          !number_map_put(&p->run_index, key, (uint32_t)p->runs.count);
    return p->is_out_of_memory ? NULL : &p->runs.items[p->runs.count - 1];
}

/* ---- Following the guest ---- */

/* Notes where a run's last instruction has led. A longjmp may end with an indirect jump. */
static inline void follow(emu16_profile *p, tally_run *ended, emu16_address next)
{
    const control_flow flow = ended->flow;
    p->graph.has_returned = flow_is_return(flow) || flow == FLOW_INTERRUPT_RETURN;
    if (flow == FLOW_BRANCH)
        ended->falls += next == ended->end;
    else if (flow_is_call(flow))
        graph_call(&p->graph, ended->last_site, cpu_stack_pointer(p->cpu), ended->end);
    else if (p->graph.has_returned || flow == FLOW_INDIRECT_JUMP)
        (void)graph_return(&p->graph, cpu_stack_pointer(p->cpu), next);
}

/* If the CPU has been moved, it has either returned, or been sent to a handler as if by a call. */
static __attribute__((noinline)) void resume(emu16_profile *p)
{
    const yield_point *left = &p->yield;
    const emu16_registers *r = cpu_registers(p->cpu);
    const emu16_far stack = stack_pointer(r);
    p->yield.is_pending = false;
    if (code_pointer(r) == left->code && stack == left->stack)
        return;
    p->graph.has_returned = true;
    const bool has_risen =
        r->ss == emu16_segment_of(left->stack) && (int16_t)(stack - left->stack) >= 0;
    const bool has_sunk = r->ss == emu16_segment_of(left->stack) && !has_risen;
    if (has_sunk || (!graph_return(&p->graph, stack, 0) && !has_risen))
        graph_call(&p->graph, left->caller, emu16_far_add(left->stack, -1), 0);
}

/* Most runs are followed by the same ones each time, which saves a look-up. */
static inline tally_run *find_run(emu16_profile *p, tally_run *before, const emu16_code_run *code)
{
    const uint64_t key =
        (uint64_t)code->address << 32 | (uint32_t)code->size << 16 | code->instructions;
    uint32_t *hint = before != NULL ? &before->next[code->address == before->end] : NULL;
    if (hint != NULL && p->runs.items[*hint].key == key)
        return &p->runs.items[*hint];
    const uint32_t known = number_map_get(&p->run_index, key);
    if (known == 0)
        return add_run(p, code, key);
    if (hint != NULL)
        *hint = known - 1;
    return &p->runs.items[known - 1];
}

static void on_code(void *context, const emu16_code_run *code)
{
    emu16_profile *p = context;
    tally_run *ended = end_current_run(p);
    if (ended != NULL)
        follow(p, ended, code->address);
    else if (p->yield.is_pending)
        resume(p);
    p->current = find_run(p, ended, code);
    if (p->current != NULL && p->graph.running != p->current->routine + 1)
        enter_site(p, p->current->first_site);
}

static void on_yielded(void *context)
{
    emu16_profile *p = context;
    const emu16_registers *r = cpu_registers(p->cpu);
    const emu16_far code = code_pointer(r);
    tally_run *ended = end_current_run(p);
    emu16_address next = 0;
    if (ended != NULL && emu16_resolve(p->machine, code, &next))
        follow(p, ended, next);
    else if (p->yield.is_pending)
        resume(p);
    const bool is_int = ended != NULL && ended->flow == FLOW_INTERRUPT;
    p->yield =
        (yield_point){true, code, stack_pointer(r), is_int ? ended->last_site : GRAPH_OUTSIDE};
}

static void on_called(void *context)
{
    emu16_profile *p = context;
    p->yield.is_pending = false;
    graph_call(&p->graph, GRAPH_OUTSIDE, cpu_stack_pointer(p->cpu), 0);
}

static void on_paused(void *context, emu16_status status)
{
    emu16_profile *p = context;
    if (status == EMU16_EXITED) {
        graph_end_all(&p->graph);
        p->yield.is_pending = false;
    }
}

static bool add_line(void *context, const machine_line *line)
{
    return site_at(context, line->address) != NULL;
}

static bool add_function(void *context, const emu16_symbol *symbol)
{
    return !symbol->is_code || site_at(context, symbol->address) != NULL;
}

static void on_loaded(void *context)
{
    emu16_profile *p = context;
    credit_all_runs(p);
    p->runs.count = p->members.count = 0;
    free(p->run_index.entries);
    p->run_index = (number_map){0};
    p->generation = modules_generation(p->machine);
    p->lacks_branches = p->lists_unrun;
    if (!p->lists_unrun)
        return;
    machine_each_line(p->machine, add_line, p);
    machine_each_symbol(p->machine, add_function, p);
}

static void on_restored(void *context)
{
    emu16_profile *p = context;
    graph_end_all(&p->graph);
    p->yield.is_pending = false;
    if (machine_is_restarting(p->machine)) {
        credit_all_runs(p);
        graph_free(&p->graph);
        for (tally_site *site = p->sites.items; site < p->sites.items + p->sites.count; site++)
            site->count = site->cycles = site->falls = 0;
    }
    if (p->generation != modules_generation(p->machine))
        on_loaded(p);
}

emu16_profile *tally_start(emu16 *m, bool lists_unrun)
{
    emu16_profile *p = calloc(1, sizeof *p);
    if (p == NULL || (p->decoder = decoder_create()) == NULL) {
        free(p);
        error_no_memory(machine_error(m));
        return NULL;
    }
    p->machine = m;
    p->lists_unrun = lists_unrun;
    p->cpu = machine_cpu(m);
    p->observer = (emu16_observer){.code = on_code,
                                   .yielded = on_yielded,
                                   .called = on_called,
                                   .paused = on_paused,
                                   .loaded = on_loaded,
                                   .restored = on_restored,
                                   .context = p};
    if (emu16_add_observer(m, &p->observer) != EMU16_OK) {
        emu16_free_profile(p);
        return NULL;
    }
    on_loaded(p);
    return p;
}

emu16_profile *emu16_start_profile(emu16 *m)
{
    return tally_start(m, true);
}

void emu16_free_profile(emu16_profile *profile)
{
    if (profile == NULL)
        return;
    emu16_remove_observer(profile->machine, &profile->observer);
    decoder_destroy(profile->decoder);
    for (size_t i = 0; i < profile->segment_names.count; i++)
        free(profile->segment_names.items[i]);
    graph_free(&profile->graph);
    free((void *)profile->segment_names.items);
    free(profile->routines.items);
    free(profile->routine_index.entries);
    free(profile->sites.items);
    free(profile->runs.items);
    free(profile->members.items);
    free(profile->site_index.entries);
    free(profile->run_index.entries);
    free(profile);
}

emu16_status tally_take(emu16_profile *profile, tally *taken)
{
    credit_all_runs(profile);
    *taken = (tally){.sites = calloc(profile->sites.count + 1, sizeof *taken->sites),
                     .arcs = graph_copy_arcs(&profile->graph),
                     .routines = profile->routines.items,
                     .decoder = profile->decoder,
                     .site_count = profile->sites.count,
                     .arc_count = profile->graph.arcs.count,
                     .routine_count = profile->routines.count};
    if (profile->is_out_of_memory || taken->sites == NULL || taken->arcs == NULL) {
        tally_free(taken);
        return error_no_memory(machine_error(profile->machine));
    }
    for (size_t i = 0; i < taken->site_count; i++)
        taken->sites[i] = profile->sites.items[i];
    for (size_t i = 0; i < taken->arc_count; i++)
        taken->sites[taken->arcs[i].to].entries += taken->arcs[i].count;
    return EMU16_OK;
}

void tally_free(tally *taken)
{
    free(taken->sites);
    free(taken->arcs);
    *taken = (tally){0};
}

emu16 *tally_machine(const emu16_profile *profile)
{
    return profile->machine;
}
