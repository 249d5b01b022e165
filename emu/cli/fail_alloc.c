/* --fail-alloc and --fail-level. */
#include <inttypes.h>

#include "alloc/stacks.h"
#include "base/text.h"
#include "cli/cli.h"
#include "scarcity/failure.h"

static int start(const cli_session *session, void **state)
{
    const cli_settings *settings = session->settings;
    (void)state;
    if (settings->fail_alloc == 0)
        return settings->fail_level == 0 ? 0 : cli_fail("--fail-level needs --fail-alloc");
    const bool is_each = settings->fail_alloc == CLI_EACH;
    if (is_each && (session->replay != NULL || settings->is_debugged))
        return cli_fail("--fail-alloc each is for \"emu16 run\"; give a number here");
    if (emu16_fail_request(session->machine, settings->fail_level,
                           is_each ? 0 : settings->fail_alloc, NULL) != EMU16_OK)
        return cli_fail_with_last_error(session);
    return 0;
}

static int finish(const cli_session *session, void *state, emu16_status status)
{
    const cli_settings *settings = session->settings;
    const uint64_t requests = scarcity_request_count(session->machine);
    (void)state;
    if ((status == EMU16_EXITED || status == EMU16_OK) && !settings->is_debugged &&
        settings->fail_alloc != CLI_EACH && requests < settings->fail_alloc)
        cli_say("note: nothing was failed, as there were only %" PRIu64 " request%s", requests,
                text_plural(requests));
    return 0;
}

const cli_tool cli_fail_alloc_tool = {start, finish};

/* ---- --fail-alloc each ---- */

typedef struct sweeping {
    emu16_sarif *log; /* or NULL */
    size_t outcomes[EMU16_TRIAL_LEAK + 1];
    size_t total;
} sweeping;

static void print_trial(void *context, const emu16_trial *trial)
{
    static const char *const names[] = {
        [EMU16_TRIAL_FAULT] = "fault", [EMU16_TRIAL_HANG] = "hang", [EMU16_TRIAL_LEAK] = "leak"};
    sweeping *sweep = context;
    sweep->outcomes[trial->outcome]++;
    sweep->total = trial->total;
    if (sweep->log != NULL)
        emu16_add_trial_to_sarif(sweep->log, trial);
    if (trial->outcome != EMU16_TRIAL_SURVIVED) {
        cli_say("site %zu of %zu: failing the request from %s leads to a %s (--fail-alloc %" PRIu64
                ")",
                trial->number, trial->total, cli_name_site(&trial->site).text,
                names[trial->outcome], trial->request);
        stacks_write(&trial->site, cli_writer(stderr));
        if (trial->finding != NULL)
            emu16_write_finding(trial->finding, cli_writer(stderr));
        else
            fprintf(stderr, "%s\n", trial->message);
        fputc('\n', stderr);
    }
    cli_count_progress(trial->number, trial->total, "allocation sites");
}

bool cli_sweep(cli_session *session, emu16_status *status)
{
    if (session->settings->fail_alloc != CLI_EACH)
        return false;
    sweeping sweep = {.log = cli_state_of(session, &cli_sarif_tool)};
    *status =
        emu16_sweep_failures(session->machine, session->settings->fail_level, print_trial, &sweep);
    cli_clear_progress();
    const size_t *count = sweep.outcomes;
    session->failed_trials =
        count[EMU16_TRIAL_FAULT] + count[EMU16_TRIAL_HANG] + count[EMU16_TRIAL_LEAK];
    if (*status == EMU16_EXITED)
        cli_say("tried %zu allocation site%s: %zu fault%s, %zu hang%s, %zu leak%s", sweep.total,
                text_plural(sweep.total), count[EMU16_TRIAL_FAULT],
                text_plural(count[EMU16_TRIAL_FAULT]), count[EMU16_TRIAL_HANG],
                text_plural(count[EMU16_TRIAL_HANG]), count[EMU16_TRIAL_LEAK],
                text_plural(count[EMU16_TRIAL_LEAK]));
    else if (*status != EMU16_STOPPED)
        cli_say("no site was tried, as the program does not reach its end even with no failure");
    return true;
}
