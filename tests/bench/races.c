/* Whole processes: the emu16 command against emu2 and DOSBox. */
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "process.h"
#include "speed.h"

#define MAX_WORDS 64
#define STATUS_OF_FINDINGS 123
#define DOSBOX_OUTPUT "OUTPUT.TXT"

typedef struct process {
    const char *folder;
    const char *words[MAX_WORDS];
    size_t count;
    bool is_dosbox, is_checked, counts_elapsed_time;
    unsigned limit;
    timed_run latest;
} process;

typedef struct listed_program {
    const char *name;
    settings settings;
    const char *words[MAX_WORDS];
} listed_program;

static void add_words(process *p, const char *const *words)
{
    for (; words != NULL && *words != NULL; words++) {
        require(p->count + 1 < MAX_WORDS, "the program has too many arguments");
        p->words[p->count++] = *words;
    }
}

/* `runner`, then the real program and its arguments, in the program's folder. */
static process under(const settings *s, const char *const *runner)
{
    process p = {.folder = s->folder};
    add_words(&p, runner);
    add_words(&p, WORDS(s->program));
    add_words(&p, s->arguments);
    return p;
}

/* With no window or sound, on the dynamic core at full speed. */
static process under_dosbox(const settings *s, const char *folder, const char *line)
{
    const char *configuration = scratch_text(
        "dosbox.conf", formatted("[mixer]\nnosound=true\n[cpu]\ncore=dynamic\ncycles=max\n"
                                 "[autoexec]\nmount c \"%s\"\nmount d .\nc:\n%s > d:\\%s\nexit\n",
                                 folder, line, DOSBOX_OUTPUT));
    process p = {.folder = scratch_folder(), .is_dosbox = true};
    add_words(&p, WORDS("env", "SDL_VIDEODRIVER=dummy", "SDL_AUDIODRIVER=dummy", "HOME=.",
                        s->dosbox, "-conf", configuration));
    return p;
}

static double run_once(void *context)
{
    process *p = context;
    (void)scratch_text(DOSBOX_OUTPUT, "");
    if (!p->latest.has_timed_out)
        p->latest = run_timed(p->folder, p->words, p->limit);
    if (p->is_dosbox)
        p->latest.out = file_contents(scratch_path(DOSBOX_OUTPUT), NULL);
    return p->counts_elapsed_time ? p->latest.wall_seconds : p->latest.cpu_seconds;
}

/* The text without what the pattern matches. */
static const char *without(const char *text, const char *pattern)
{
    if (pattern == NULL)
        return text;
    regex_t compiled;
    require(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE) == 0,
            formatted("%s is not a regular expression", pattern));
    char *kept = (char *)formatted("%s", text);
    regmatch_t match;
    for (char *rest = kept;
         regexec(&compiled, rest, 1, &match, 0) == 0 && match.rm_eo > match.rm_so;
         rest += match.rm_so)
        memmove(rest + match.rm_so, rest + match.rm_eo, strlen(rest + match.rm_eo) + 1);
    regfree(&compiled);
    return kept;
}

/* A process that did not do the job must not count as a fast one. */
static double race(const settings *s, const target *t, process ours, process other)
{
    ours.limit = other.limit = s->timeout;
    const comparison c = compare((subject){run_once, &ours}, (subject){run_once, &other}, s->pairs);
    if (ours.latest.has_timed_out || other.latest.has_timed_out)
        print_skipped(t->row,
                      formatted("%s did not finish in %u s",
                                ours.latest.has_timed_out ? "emu16" : t->other, s->timeout));
    else if (strcmp(without(ours.latest.out, s->varying_output),
                    without(other.latest.out, s->varying_output)) != 0)
        print_skipped(t->row, "the two runs printed different things");
    else if (!other.is_dosbox && ours.latest.status != other.latest.status &&
             !(ours.is_checked && ours.latest.status == STATUS_OF_FINDINGS))
        print_skipped(t->row, formatted("the two runs ended with status %d and %d",
                                        ours.latest.status, other.latest.status));
    else {
        print_target(t, c);
        return c.ratio;
    }
    return 0;
}

static bool can_run(const settings *s, const target *t, const char *peer, bool needs_program)
{
    if (!is_wanted(s, t->row))
        return false;
    if (needs_program && s->program == NULL)
        print_skipped(t->row, "no program was named");
    else if (run_tool("sh", "-c", "command -v \"$0\"", peer).status != 0)
        print_skipped(t->row, formatted("%s is not installed", peer));
    else
        return true;
    return false;
}

double race_emu2(const settings *s, const target *t, const char *folder, const char *const *command)
{
    const settings one = {.folder = folder, .program = command[0], .arguments = command + 1};
    return can_run(s, t, s->emu2, false)
               ? race(s, t, under(&one, WORDS(EMU16_COMMAND, "run")), under(&one, WORDS(s->emu2)))
               : 0;
}

static void race_checker(const settings *s, const char *checked_row, const char *addresses_row)
{
    const target checked = {checked_row, "unchecked", WITHIN, 4};
    const target addresses = {addresses_row, "unchecked", WITHIN, 2.5};
    process plain = under(s, WORDS(EMU16_COMMAND, "run"));
    process all = under(s, WORDS(EMU16_COMMAND, "run", "--check"));
    process some = under(s, WORDS(EMU16_COMMAND, "run", "--ignore-uninitialised"));
    plain.counts_elapsed_time = all.counts_elapsed_time = some.counts_elapsed_time = true;
    all.is_checked = some.is_checked = true;
    if (can_run(s, &checked, EMU16_COMMAND, true))
        race(s, &checked, all, plain);
    if (can_run(s, &addresses, EMU16_COMMAND, true))
        race(s, &addresses, some, plain);
}

/* Takes the next program off the list's text. Its folder is relative to the list's own. */
static bool take_listed(const settings *s, char **text, listed_program *listed)
{
    const int folder_length = (int)(basename(s->program_list) - s->program_list);
    for (char *line; (line = strsep(text, "\r\n")) != NULL;) {
        char *const tilde = strstr(line, " ~ ");
        if (tilde != NULL)
            *tilde = '\0';
        *listed = (listed_program){.name = formatted("`%s`", line), .settings = *s};
        const char **words = listed->words;
        size_t used = 0;
        for (char *rest, *word = strtok_r(line, " \t", &rest); word != NULL && used + 1 < MAX_WORDS;
             word = strtok_r(NULL, " \t", &rest))
            words[used++] = word;
        if (used < 2)
            continue;
        listed->settings.folder =
            formatted("%.*s%s", words[0][0] == '/' ? 0 : folder_length, s->program_list, words[0]);
        listed->settings.program = words[1];
        listed->settings.arguments = words + 2;
        listed->settings.varying_output = tilde != NULL ? tilde + strlen(" ~ ") : NULL;
        return true;
    }
    return false;
}

static void measure_listed_programs(const settings *s)
{
    char *text = (char *)file_contents(s->program_list, NULL);
    double sum_of_logs = 0;
    unsigned count = 0;
    for (listed_program listed; take_listed(s, &text, &listed);) {
        const target t = {formatted("Listed: %s", listed.name), "emu2", AS_FAST, 2};
        const double ratio =
            race_emu2(&listed.settings, &t, listed.settings.folder, listed.words + 1);
        sum_of_logs += ratio != 0 ? log(ratio) : 0;
        count += ratio != 0;
    }
    const target mean = {formatted("Listed: the geometric mean of those %u", count), "emu2",
                         AS_FAST, 3};
    if (count != 0)
        print_ratio(&mean, "", mean.other, exp(sum_of_logs / count));
}

static void measure_real_program(const settings *s)
{
    static const target emu2 = {"A real program, against emu2", "emu2", AS_FAST, 4};
    static const target dosbox = {"A real program, against DOSBox", "DOSBox", AS_FAST, 2};
    static const target win16 = {"A real program built for Win16", "on DOS", WITHIN, 1.3};
    const process plain = under(s, WORDS(EMU16_COMMAND, "run"));
    if (can_run(s, &emu2, s->emu2, true))
        race(s, &emu2, plain, under(s, WORDS(s->emu2)));
    if (can_run(s, &dosbox, s->dosbox, true)) {
        const char *line = s->program;
        for (const char *const *word = s->arguments; *word != NULL; word++)
            line = formatted("%s %s", line, *word);
        race(s, &dosbox, plain, under_dosbox(s, s->folder, line));
    }
    if (s->win16_program != NULL && can_run(s, &win16, EMU16_COMMAND, true)) {
        settings other = *s;
        other.program = s->win16_program;
        race(s, &win16, under(&other, WORDS(EMU16_COMMAND, "run")), plain);
    }
}

/* DOSBox sleeps through most of its start, so the two clocks tell different stories. */
void measure_tiny_program(const settings *s)
{
    static const target rows[] = {{"A tiny program, CPU time", "DOSBox", AS_FAST, 50},
                                  {"A tiny program, elapsed time", "DOSBox", AS_FAST, 50}};
    (void)scratch_copy("tiny.exe", image_path("calls-dos-s.exe"));
    (void)scratch_copy("tiny.map", image_path("calls-dos-s.map"));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!can_run(s, &rows[i], s->dosbox, false))
            continue;
        process ours = {.folder = scratch_folder(), .words = {EMU16_COMMAND, "run", "tiny.exe"}};
        process dosbox = under_dosbox(s, ".", "tiny.exe");
        ours.counts_elapsed_time = dosbox.counts_elapsed_time = i == 1;
        race(s, &rows[i], ours, dosbox);
    }
}

void measure_real_programs(const settings *s)
{
    measure_real_program(s);
    if (s->program_list != NULL)
        measure_listed_programs(s);
}

void measure_checker(const settings *s)
{
    race_checker(s, "A real program with `--check`", "The same with `--ignore-uninitialised`");
    if (s->program_list == NULL)
        return;
    char *text = (char *)file_contents(s->program_list, NULL);
    for (listed_program listed; take_listed(s, &text, &listed);)
        race_checker(&listed.settings, formatted("Checked: %s", listed.name),
                     formatted("Checked, with `--ignore-uninitialised`: %s", listed.name));
}
