/* Failing one request for memory, and trying that for each site in turn. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "check/checker.h"

/* DOS is asked for this many bytes by a program that only wants to know how much there is. */
#define SIZE_QUERY_BYTES 0xA0000U
/* A trial hangs once it has taken twice what was left of the first run, and this much more. */
#define HANG_MARGIN UINT64_C(5000000)

bool scarcity_fails(checker *c, emu16_request_level level)
{
    if (c->state->request_level != level || programs_is_starting(c))
        return false;
    const uint64_t number = ++checker_edit(c)->requests;
    if (c->on_request != NULL)
        c->on_request(c->request_context, checker_stack(c, level == EMU16_LEVEL_SYSTEM));
    return number == c->state->failing_request;
}

bool scarcity_on_request(void *context, const char *service, uint32_t bytes)
{
    (void)service;
    checker *c = context;
    const bool is_query =
        c->is_dos && (cpu_registers(c->cpu)->bx == UINT16_MAX || bytes >= SIZE_QUERY_BYTES);
    if (is_query || !scarcity_fails(c, EMU16_LEVEL_SYSTEM))
        return true;
    checker_edit(c)->was_refused = true;
    return false;
}

emu16_status emu16_fail_request(emu16 *m, emu16_request_level level, uint64_t n,
                                const char *const *allocators)
{
    checker *c = checker_open(m);
    const emu16_status status =
        c != NULL ? functions_set_own(c, allocators) : emu16_last_error(m)->code;
    if (c == NULL || status != EMU16_OK)
        return status;
    if (level == EMU16_LEVEL_DEFAULT)
        level = c->knows_malloc ? EMU16_LEVEL_MALLOC : EMU16_LEVEL_SYSTEM;
    if (level == EMU16_LEVEL_MALLOC && !c->knows_malloc)
        return machine_fail(m, EMU16_NOT_FOUND,
                            "no map file names a malloc, so only the system's requests can fail");
    check_state *state = checker_edit(c);
    state->request_level = level;
    state->requests = 0;
    state->failing_request = n;
    return EMU16_OK;
}

uint64_t emu16_request_count(emu16 *m)
{
    const checker *c = machine_attached(m, MACHINE_SLOT_CHECKER);
    return c != NULL ? c->state->requests : 0;
}

/* ---- The sweep ---- */

typedef struct site {
    uint64_t moment, request;
    uint32_t stack;
} site;

typedef struct sweep {
    checker *c;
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
    return cpu_counts(s->c->cpu).instructions;
}

static void note_site(void *context, uint32_t stack)
{
    sweep *s = context;
    const uint64_t key = stacks_site(&s->c->stacks, stack);
    if (number_map_get(&s->known_sites, key) == 0)
        s->failed |= !number_map_put(&s->known_sites, key, 1) ||
                     !ARRAY_PUSH(&s->sites, (site){now(s), s->c->state->requests, stack});
}

/* A program's leaks are found as it exits; a call's only now, and its result is none. */
static bool has_ended_well(sweep *s, emu16_status status)
{
    const bool has_returned = s->is_call && status == EMU16_OK && !emu16_call_pending(s->c->m);
    if (has_returned)
        s->failed |= leaks_find(s->c, s->mark, 0, emu16_call_result(s->c->m).u32) != EMU16_OK;
    return has_returned || status == EMU16_EXITED;
}

/* The first error that the first run did not have. Leaks come last in any case. */
static const finding_record *find_news(const sweep *s)
{
    for (uint32_t i = 0; i < s->c->state->finding_count; i++) {
        const finding_record *record = &s->c->findings[i];
        const uint32_t usual = number_map_get(&s->usual, record->key);
        if (record->kind != EMU16_FOUND_REACHABLE &&
            (usual == 0 || (record->kind == EMU16_FOUND_LEAK && record->count > usual)))
            return record;
    }
    return NULL;
}

static emu16_status run_trial(sweep *s, size_t index)
{
    checker *c = s->c;
    const site *place = &s->sites.items[index];
    emu16_trial trial = {.number = index + 1, .total = s->sites.count, .request = place->request};
    stacks_get(&c->stacks, place->stack, &trial.site);
    checker_edit(c)->failing_request = place->request;
    const uint64_t allowance = 2 * (s->end - now(s)) + HANG_MARGIN;
    const emu16_status status = emu16_step(c->m, allowance);
    if (status == EMU16_STOPPED)
        return status;

    snprintf(trial.message, sizeof trial.message, "%s",
             status == EMU16_OK ? "the call returned" : emu16_last_error(c->m)->message);
    if (!has_ended_well(s, status))
        trial.outcome = status == EMU16_OK ? EMU16_TRIAL_HANG : EMU16_TRIAL_FAULT;
    if (trial.outcome == EMU16_TRIAL_HANG) {
        const emu16_registers *r = cpu_registers(c->cpu);
        snprintf(trial.message, sizeof trial.message,
                 "it is still running after %" PRIu64 " instructions, at %s", allowance,
                 emu16_label_of(c->m, emu16_make_far(r->cs, r->ip)).text);
    }
    const finding_record *news = find_news(s);
    emu16_finding finding;
    if (news != NULL) {
        findings_expand(c, news, &finding);
        trial.finding = &finding;
        trial.outcome = news->kind == EMU16_FOUND_LEAK ? EMU16_TRIAL_LEAK : EMU16_TRIAL_FAULT;
        snprintf(trial.message, sizeof trial.message, "%s", news->message);
    }
    s->report(s->context, &trial);
    return EMU16_OK;
}

/* Runs `work` with nobody told of its findings, and then takes the machine back. */
static emu16_status rehearse(sweep *s, emu16_status (*work)(sweep *s, size_t index), size_t index)
{
    checker *c = s->c;
    emu16_snapshot *before = emu16_take_snapshot(c->m);
    if (before == NULL)
        return EMU16_NO_MEMORY;
    c->is_rehearsing = true;
    const emu16_status status = work(s, index);
    c->is_rehearsing = false;
    if (status != EMU16_STOPPED)
        emu16_restore(c->m, before);
    emu16_free_snapshot(before);
    return status;
}

static emu16_status find_sites(sweep *s, size_t unused)
{
    (void)unused;
    checker *c = s->c;
    c->on_request = note_site;
    c->request_context = s;
    const emu16_status status = emu16_run(c->m);
    c->on_request = NULL;
    s->end = now(s);
    if (!has_ended_well(s, status))
        s->sites.count = 0;
    for (uint32_t i = 0; i < c->state->finding_count; i++)
        s->failed |= !number_map_put(&s->usual, c->findings[i].key, (uint32_t)c->findings[i].count);
    return status == EMU16_STOPPED ? status : EMU16_OK;
}

/* The run is made once more, and branches just before each site. */
static emu16_status try_sites(sweep *s)
{
    emu16 *m = s->c->m;
    emu16_status status = rehearse(s, find_sites, 0);
    for (size_t i = 0; i < s->sites.count && status == EMU16_OK && !s->failed; i++) {
        const uint64_t moment = s->sites.items[i].moment;
        if (moment > now(s) + 1)
            status = emu16_step(m, moment - now(s) - 1);
        if (status == EMU16_OK)
            status = rehearse(s, run_trial, i);
    }
    if (status == EMU16_OK && !s->failed)
        (void)has_ended_well(s, status = emu16_run(m));
    return s->failed ? error_no_memory(machine_error(m)) : status;
}

emu16_status emu16_sweep_failures(emu16 *m, emu16_request_level level,
                                  void (*report)(void *context, const emu16_trial *trial),
                                  void *context)
{
    checker *c = checker_of(m);
    emu16_status status = c != NULL ? emu16_fail_request(m, level, 0, NULL) : EMU16_BAD_ARGUMENT;
    if (status != EMU16_OK)
        return status;
    sweep s = {.c = c,
               .is_call = emu16_call_pending(m),
               .mark = c->state->serial,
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
