/* Running a program again from each site that asks for memory, with that request failing. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "check/parts.h"
#include "scarcity/failure.h"

/* A trial hangs once it has taken twice what was left of the first run, and this much more. */
#define HANG_MARGIN UINT64_C(5000000)

typedef struct site {
    uint64_t moment, request;
    uint32_t stack;
} site;

typedef struct sweep {
    emu16 *m;
    findings *findings;
    failures *failures;
    bool is_call;
    uint32_t mark;
    ARRAY(site) sites;
    number_map known_sites;
    number_map usual; /* from the key of each of the first run's findings to its count */
    uint64_t end;
    bool failed;
    void (*report)(void *context, const emu16_trial *trial);
    void *context;
} sweep;

static uint64_t now(const sweep *s)
{
    return emu16_get_counts(s->m).instructions;
}

static void note_site(void *context, uint32_t stack)
{
    sweep *s = context;
    const uint64_t key = stacks_site(&s->findings->blocks->stacks, stack);
    if (number_map_get(&s->known_sites, key) == 0)
        s->failed |= !number_map_put(&s->known_sites, key, 1) ||
                     !ARRAY_PUSH(&s->sites, (site){now(s), scarcity_request_count(s->m), stack});
}

static bool has_returned(const sweep *s, emu16_status status)
{
    return s->is_call && status == EMU16_OK && !emu16_call_pending(s->m);
}

static bool has_ended_well(const sweep *s, emu16_status status)
{
    return has_returned(s, status) || status == EMU16_EXITED;
}

/* A program's leaks are found as it exits. A call's are found here, and its result is no leak. */
static void find_leaks_of_call(sweep *s, emu16_status status)
{
    if (has_returned(s, status))
        s->failed |= leaks_find(s->m, s->mark, emu16_call_result(s->m).u32) != EMU16_OK;
}

/* The first error that the first run did not have. Leaks come last in any case. */
static const finding_record *first_new_error(const sweep *s)
{
    for (uint32_t i = 0; i < s->findings->state->totals.kept; i++) {
        const finding_record *record = &s->findings->state->records[i];
        const uint32_t usual = number_map_get(&s->usual, record->key);
        if (!record->is_note &&
            (usual == 0 || (record->kind == EMU16_FOUND_LEAK && record->count > usual)))
            return record;
    }
    return NULL;
}

static emu16_status run_trial(sweep *s, size_t index)
{
    const site *place = &s->sites.items[index];
    emu16_trial trial = {.number = index + 1, .total = s->sites.count, .request = place->request};
    stacks_get(&s->findings->blocks->stacks, place->stack, &trial.site);
    *(uint64_t *)MACHINE_EDIT(s->m, &s->failures->counter->failing) = place->request;
    const uint64_t allowance = 2 * (s->end - now(s)) + HANG_MARGIN;
    emu16_status status = emu16_step(s->m, allowance);
    /* A script may miss a dialog that could not open. That is no fault, and the program closes. */
    if (status == EMU16_NOT_FOUND)
        status = emu16_step(s->m, allowance);
    if (status == EMU16_STOPPED)
        return status;

    snprintf(trial.message, sizeof trial.message, "%s",
             status == EMU16_OK ? "the call returned" : emu16_last_error(s->m)->message);
    find_leaks_of_call(s, status);
    if (!has_ended_well(s, status))
        trial.outcome = status == EMU16_OK || status == EMU16_INPUT_ENDED ? EMU16_TRIAL_HANG
                                                                          : EMU16_TRIAL_FAULT;
    if (trial.outcome == EMU16_TRIAL_HANG && status == EMU16_OK) {
        const emu16_registers r = emu16_get_registers(s->m);
        snprintf(trial.message, sizeof trial.message,
                 "it is still running after %" PRIu64 " instructions, at %s", allowance,
                 emu16_label_of(s->m, code_pointer(&r)).text);
    }
    const finding_record *fresh = first_new_error(s);
    emu16_finding finding;
    if (fresh != NULL) {
        findings_expand(s->findings, fresh, &finding);
        trial.finding = &finding;
        trial.outcome = fresh->kind == EMU16_FOUND_LEAK ? EMU16_TRIAL_LEAK : EMU16_TRIAL_FAULT;
        snprintf(trial.message, sizeof trial.message, "%s", fresh->message);
    }
    s->report(s->context, &trial);
    return EMU16_OK;
}

/* Runs `work` with nobody told of its findings, and then takes the machine back. */
static emu16_status rehearse(sweep *s, emu16_status (*work)(sweep *s, size_t index), size_t index)
{
    emu16_snapshot *before = emu16_take_snapshot(s->m);
    if (before == NULL)
        return EMU16_NO_MEMORY;
    s->findings->is_rehearsing = true;
    const emu16_status status = work(s, index);
    s->findings->is_rehearsing = false;
    if (status != EMU16_STOPPED)
        emu16_restore(s->m, before);
    emu16_free_snapshot(before);
    return status;
}

static emu16_status find_sites(sweep *s, size_t unused)
{
    (void)unused;
    s->failures->on_request = note_site;
    s->failures->context = s;
    const emu16_status status = emu16_run(s->m);
    s->failures->on_request = NULL;
    s->end = now(s);
    find_leaks_of_call(s, status);
    if (!has_ended_well(s, status))
        s->sites.count = 0;
    for (uint32_t i = 0; i < s->findings->state->totals.kept; i++)
        s->failed |= !number_map_put(&s->usual, s->findings->state->records[i].key,
                                     (uint32_t)s->findings->state->records[i].count);
    return status == EMU16_STOPPED ? status : EMU16_OK;
}

/* The run is made once more, and branches just before each site. */
static emu16_status try_sites(sweep *s)
{
    emu16 *m = s->m;
    emu16_status status = rehearse(s, find_sites, 0);
    for (size_t i = 0; i < s->sites.count && status == EMU16_OK && !s->failed; i++) {
        const uint64_t moment = s->sites.items[i].moment;
        if (moment > now(s) + 1)
            status = emu16_step(m, moment - now(s) - 1);
        if (status == EMU16_OK)
            status = rehearse(s, run_trial, i);
    }
    if (status == EMU16_OK && !s->failed) {
        status = emu16_run(m);
        find_leaks_of_call(s, status);
    }
    return s->failed ? error_no_memory(machine_error(m)) : status;
}

emu16_status emu16_sweep_failures(emu16 *m, emu16_request_level level,
                                  void (*report)(void *context, const emu16_trial *trial),
                                  void *context)
{
    findings *found = findings_of(m);
    emu16_status status =
        found != NULL ? emu16_fail_request(m, level, 0, NULL) : EMU16_BAD_ARGUMENT;
    if (status != EMU16_OK)
        return status;
    sweep s = {.m = m,
               .findings = found,
               .failures = failures_of(m),
               .is_call = emu16_call_pending(m),
               .mark = found->blocks->state->serial,
               .report = report,
               .context = context};
    const machine_effects effects = machine_effects_of(m);
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    status = try_sites(&s);
    machine_set_effects(m, effects);
    free(s.sites.items);
    free(s.known_sites.entries);
    free(s.usual.entries);
    return status;
}
