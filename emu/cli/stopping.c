/*
 * Ends a run in good order on a signal, a closed pipe or --timeout, so that its reports are
 * written. The handler only asks; the run stops at its next jump, or when its system call fails.
 */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/cli.h"

/* A signal may arrive just before a read blocks, so a timer keeps interrupting the read. */
#define REPEAT_MICROSECONDS 50000
/* A second signal kills emu16, unless it comes this soon: timeout(1) sends its signal twice. */
#define PATIENCE_MILLISECONDS 1000

static atomic_int cause;
static atomic_bool is_running;
static emu16 *_Atomic running;
static _Atomic int64_t first_signal_time;

static void set_timer(int64_t microseconds)
{
    const struct itimerval timer = {.it_interval = {.tv_usec = REPEAT_MICROSECONDS},
                                    .it_value = {microseconds / 1000000, microseconds % 1000000}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

int64_t cli_milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000) + time.tv_nsec / 1000000;
}

static void on_signal(int number)
{
    const int saved_errno = errno;
    int earlier = 0;
    if (atomic_compare_exchange_strong(&cause, &earlier, number)) {
        first_signal_time = cli_milliseconds();
    } else if (number == earlier && number != SIGALRM && number != SIGPIPE &&
               cli_milliseconds() - first_signal_time > PATIENCE_MILLISECONDS) {
        signal(number, SIG_DFL);
        raise(number);
    }
    if (is_running)
        set_timer(REPEAT_MICROSECONDS);
    if (running != NULL)
        emu16_stop(running);
    errno = saved_errno;
}

static void on_break_key(int number)
{
    (void)number;
    if (running != NULL)
        emu16_press_break(running);
}

/* Until there is a machine, there is nothing to report on. */
static void on_timeout_while_loading(int number)
{
    (void)number;
    static const char message[] = "emu16: the time limit passed before the run could start\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(CLI_EXIT_BUDGET);
}

void cli_start_timeout(double seconds)
{
    if (seconds == 0)
        return;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timeout_while_loading}, NULL);
    set_timer((int64_t)(seconds * 1e6) + 1);
}

void cli_begin_stoppable(emu16 *machine)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGALRM};
    running = machine;
    is_running = true;
    if (machine != NULL && emu16_target_of(machine) == EMU16_TARGET_DOS)
        sigaction(SIGQUIT, &(struct sigaction){.sa_handler = on_break_key, .sa_flags = SA_RESTART},
                  NULL);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        /* A shell or nohup that has turned a signal off is obeyed. */
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (before.sa_handler != SIG_IGN || numbers[i] == SIGPIPE || numbers[i] == SIGALRM)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    }
}

void cli_end_stoppable(void)
{
    is_running = false;
    running = NULL;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    /* From here on a signal is only noted, and must not make a write fail. */
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        action.sa_flags |= SA_RESTART;
        sigaction(numbers[i], &action, NULL);
    }
}

int cli_stop_cause(void)
{
    return cause;
}

int cli_explain_stop(const cli_settings *settings)
{
    if (cause == SIGALRM) {
        cli_say("stopped at the time limit of %g second%s", settings->timeout,
                settings->timeout == 1 ? "" : "s");
        return CLI_EXIT_BUDGET;
    }
    if (cause == SIGTERM || cause == SIGHUP)
        cli_say("stopped by %s", cause == SIGTERM ? "SIGTERM" : "SIGHUP");
    else if (cause != SIGPIPE)
        cli_say("interrupted");
    return CLI_EXIT_SIGNAL + (cause != 0 ? cause : SIGINT);
}
