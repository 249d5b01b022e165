/*
 * The CPU announces each straight run of instructions. What the machine's counts gain until the
 * next announcement is that run's cost, so the hook only adds to the run; its instructions get
 * their shares when someone asks.
 */
#include "report/tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/number_map.h"
#include "machine/modules.h"

typedef struct tally_run {
    uint64_t count, cycles;
    uint32_t first_member;
    uint16_t instructions;
} tally_run;

struct emu16_profile {
    emu16 *machine;
    emu16_observer observer;
    ARRAY(tally_site) sites;
    number_map site_index; /* to an index plus one, as is `run_index` */
    /* These three are emptied when the modules change, as an address may then hold other code. */
    ARRAY(tally_run) runs;
    ARRAY(uint32_t) members; /* each run's sites */
    number_map run_index;
    uint64_t generation;
    tally_run *current;
    emu16_counts at_current;
    bool is_out_of_memory;
};

/* NULL if the host is out of memory. */
static tally_site *site_at(emu16_profile *p, emu16_far address)
{
    const emu16_location place = emu16_locate(p->machine, address);
    const uint64_t key = place.symbol.name != NULL
                             ? (uint64_t)(uintptr_t)place.symbol.link_name << 16 ^ place.offset
                             : UINT64_C(1) << 63 | address;
    const uint32_t known = number_map_get(&p->site_index, key);
    if (known != 0)
        return &p->sites.items[known - 1];
    const tally_site site = {.address = address,
                             .function = place.symbol.name,
                             .module = place.symbol.module,
                             .offset = place.offset,
                             .file = place.file,
                             .line = place.line};
    if (ARRAY_PUSH(&p->sites, site) &&
        number_map_put(&p->site_index, key, (uint32_t)p->sites.count))
        return &p->sites.items[p->sites.count - 1];
    p->is_out_of_memory = true;
    return NULL;
}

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

static void end_current_run(emu16_profile *p, const emu16_counts *now)
{
    tally_run *run = p->current;
    p->current = NULL;
    if (run == NULL)
        return;
    const uint64_t done = now->instructions - p->at_current.instructions;
    const uint64_t cycles = now->cycles_8088 - p->at_current.cycles_8088;
    if (done < run->instructions) { /* a fault or a stop cut it short */
        credit(p, run, done, 1, cycles);
    } else {
        run->count++;
        run->cycles += cycles;
    }
}

static void credit_all_runs(emu16_profile *p)
{
    const emu16_counts now = emu16_get_counts(p->machine);
    end_current_run(p, &now);
    for (size_t i = 0; i < p->runs.count; i++) {
        tally_run *run = &p->runs.items[i];
        credit(p, run, run->instructions, run->count, run->cycles);
        run->count = run->cycles = 0;
    }
}

static bool add_member(emu16_profile *p, const instruction *member)
{
    const timing *t = &member->timing;
    tally_site *site = site_at(p, member->address);
    emu16_instruction listing;
    if (site != NULL && site->text == NULL &&
        cpu_disassemble(machine_cpu(p->machine), member->address, &listing)) {
        site->text = strdup(listing.text);
        site->fixed_cycles =
            (uint16_t)(t->once.cycles_8088 - (t->flow == FLOW_BRANCH ? TIMING_UNTAKEN_8088 : 0));
        site->repeats = t->repeats;
    }
    return site != NULL && site->text != NULL &&
           ARRAY_PUSH(&p->members, (uint32_t)(site - p->sites.items));
}

static tally_run *add_run(emu16_profile *p, const emu16_code_run *code, uint64_t key)
{
    emu16_far at = emu16_make_far(emu16_get_registers(p->machine).cs, 0);
    emu16_address base = 0;
    emu16_resolve(p->machine, at, &base);
    at = emu16_far_add(at, (int32_t)(code->address - base));

    tally_run run = {.first_member = (uint32_t)p->members.count};
    for (instruction member; run.instructions < code->instructions &&
                             (member = cpu_decode(machine_cpu(p->machine), at)).size != 0;
         run.instructions++) {
        p->is_out_of_memory |= !add_member(p, &member);
        at = instruction_end(&member);
    }
    p->is_out_of_memory = p->is_out_of_memory || !ARRAY_PUSH(&p->runs, run) ||
                          !number_map_put(&p->run_index, key, (uint32_t)p->runs.count);
    return p->is_out_of_memory ? NULL : &p->runs.items[p->runs.count - 1];
}

static void on_code(void *context, const emu16_code_run *code)
{
    emu16_profile *p = context;
    const emu16_counts now = emu16_get_counts(p->machine);
    end_current_run(p, &now);
    const uint64_t key =
        (uint64_t)code->address << 32 | (uint32_t)code->size << 16 | code->instructions;
    const uint32_t known = number_map_get(&p->run_index, key);
    p->current = known != 0 ? &p->runs.items[known - 1] : add_run(p, code, key);
    p->at_current = now;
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
    machine_each_line(p->machine, add_line, p);
    machine_each_symbol(p->machine, add_function, p);
}

/* The counts have gone back, so the last run is taken to have finished at its fixed cost. */
static void on_restored(void *context)
{
    emu16_profile *p = context;
    for (size_t i = 0; p->current != NULL && i < p->current->instructions; i++) {
        tally_site *site = &p->sites.items[p->members.items[p->current->first_member + i]];
        site->count++;
        site->cycles += site->fixed_cycles;
    }
    p->current = NULL;
    for (size_t i = 0; machine_is_restarting(p->machine) && i < p->sites.count; i++)
        p->sites.items[i].count = p->sites.items[i].cycles = 0;
    for (size_t i = 0; machine_is_restarting(p->machine) && i < p->runs.count; i++)
        p->runs.items[i].count = p->runs.items[i].cycles = 0;
    if (p->generation != modules_generation(p->machine))
        on_loaded(p);
}

emu16_profile *emu16_start_profile(emu16 *m)
{
    emu16_profile *p = calloc(1, sizeof *p);
    if (p == NULL) {
        error_no_memory(machine_error(m));
        return NULL;
    }
    p->machine = m;
    p->observer = (emu16_observer){
        .code = on_code, .loaded = on_loaded, .restored = on_restored, .context = p};
    if (emu16_add_observer(m, &p->observer) != EMU16_OK) {
        free(p);
        return NULL;
    }
    on_loaded(p);
    return p;
}

void emu16_free_profile(emu16_profile *profile)
{
    if (profile == NULL)
        return;
    emu16_remove_observer(profile->machine, &profile->observer);
    for (size_t i = 0; i < profile->sites.count; i++)
        free(profile->sites.items[i].text);
    free(profile->sites.items);
    free(profile->runs.items);
    free(profile->members.items);
    free(profile->site_index.entries);
    free(profile->run_index.entries);
    free(profile);
}

tally_site *tally_sites(emu16_profile *profile, size_t *count)
{
    credit_all_runs(profile);
    *count = profile->sites.count;
    tally_site *copy = profile->is_out_of_memory ? NULL : calloc(*count + 1, sizeof *copy);
    if (copy == NULL)
        error_no_memory(machine_error(profile->machine));
    else if (*count > 0)
        memcpy(copy, profile->sites.items, *count * sizeof *copy);
    return copy;
}

emu16 *tally_machine(const emu16_profile *profile)
{
    return profile->machine;
}
