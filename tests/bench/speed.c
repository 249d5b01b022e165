/* Prints emu16's speed against its targets, then how each feature grows. See docs/benchmarks.md. */
#include "speed.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: scripts/bench speed [OPTIONS] [PROGRAM [ARGUMENTS]]\n"
    "PROGRAM is a real DOS program, such as lua.exe. It runs in its own folder.\n"
    "  --emu2 FILE    emu2 (the one on PATH)\n"
    "  --dosbox FILE  DOSBox (the one on PATH)\n"
    "  --win16 FILE   PROGRAM built for Win16, which is given the same arguments\n"
    "  --list FILE    more real programs, one to a line: a folder, the program, its arguments\n"
    "  --pairs N      pairs of measurements for a row, up to 99; fewer if they are long (5)\n"
    "  --only TEXT    only the rows that have TEXT in their name\n";

bool is_wanted(const settings *s, const char *row)
{
    return strcasestr(row, s->only) != NULL;
}

const char *verdict(bool is_met)
{
    return is_met ? "met" : "**missed**";
}

void print_target(const target *t, comparison c)
{
    const double times = t->bound == AS_FAST ? 1 / c.ratio : c.ratio;
    const char *sense = t->bound == AS_FAST ? "as fast" : "as long";
    printf("| %s | %s | %s: %s | %.*fx %s | ", t->row, duration(c.first), t->other,
           duration(c.second), times < 10 ? 2 : 0, times, sense);
    const bool is_met = t->bound == AS_FAST ? times >= t->times : times <= t->times;
    if (t->times != 0)
        printf("at %s %gx: %s", t->bound == AS_FAST ? "least" : "most", t->times, verdict(is_met));
    puts(" |");
}

void print_skipped(const char *row, const char *reason)
{
    printf("| %s | skipped: %s | | | |\n", row, reason);
}

/* Commands run in another folder, so a path must be absolute. */
static const char *full_path(const char *path)
{
    char *full = realpath(path, NULL);
    require(full != NULL, formatted("there is no file %s", path));
    const char *kept = formatted("%s", full);
    free(full);
    return kept;
}

static const char *command_named(const char *name)
{
    return strchr(name, '/') != NULL ? full_path(name) : name;
}

static settings parse(int argc, char **argv)
{
    static const struct option options[] = {
        {"emu2", required_argument, NULL, 'e'},  {"dosbox", required_argument, NULL, 'd'},
        {"pairs", required_argument, NULL, 'p'}, {"only", required_argument, NULL, 'o'},
        {"win16", required_argument, NULL, 'w'}, {"list", required_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},        {0}};
    settings s = {.emu2 = "emu2", .dosbox = "dosbox", .only = "", .pairs = 5};
    for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1;) {
        if (option == 'e') {
            s.emu2 = command_named(optarg);
        } else if (option == 'd') {
            s.dosbox = command_named(optarg);
        } else if (option == 'w') {
            s.win16_program = full_path(optarg);
        } else if (option == 'l') {
            s.program_list = full_path(optarg);
        } else if (option == 'o') {
            s.only = optarg;
        } else if (option == 'p') {
            const long pairs = strtol(optarg, NULL, 10);
            require(pairs >= 1 && pairs <= MAX_PAIRS, "--pairs takes a number from 1 to 99");
            s.pairs = (unsigned)pairs;
        } else {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? EXIT_SUCCESS : EXIT_FAILURE);
        }
    }
    if (optind < argc) {
        const char *path = full_path(argv[optind]);
        s.program = basename(path);
        s.folder = formatted("%.*s", (int)(s.program - path), path);
        s.arguments = (const char *const *)argv + optind + 1;
    }
    return s;
}

int main(int argc, char **argv)
{
    const settings s = parse(argc, argv);
    setlinebuf(stdout);
    puts("| Work | emu16 | Against | Ratio | Target |\n|---|--:|--:|--:|---|");
    measure_processes(&s);
    measure_loops(&s);
    measure_library(&s);
    measure_features(&s);
    return EXIT_SUCCESS;
}
