#include "cli/ranking.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "machine/machine.h"

static const struct {
    const char *title, *format;
} columns[] = {[RANK_BY_8088] = {"8088 cycles", "%.0f"},
               [RANK_BY_286] = {"286 cycles", "%.0f"},
               [RANK_BY_MEMORY] = {"Peak memory", "%.0f"},
               [RANK_BY_FRAGMENTATION] = {"Fragmentation", "%.1f%%"},
               [RANK_BY_SELECTORS] = {"Selectors", "%.0f"},
               [RANK_BY_FAILED] = {"Failed", "%.0f"}};

/* A heap may also use memory that it had at start-up, which is not counted as taken. */
static bool is_memory_partial(const ranking_row *row)
{
    return row->totals.peak_live_bytes > row->totals.peak_bytes;
}

/* Less is better. A figure that is unknown, or that does not apply, is infinite. */
static double figure_of(const ranking_row *row, ranking_column column)
{
    const emu16_replay_totals *totals = &row->totals;
    switch (column) {
    case RANK_BY_8088:
        return cli_per_operation(totals->cost.cycles_8088, totals);
    case RANK_BY_286:
        return cli_per_operation(totals->cost.cycles_286, totals);
    case RANK_BY_MEMORY:
        return is_memory_partial(row) ? HUGE_VAL : totals->peak_bytes;
    case RANK_BY_FRAGMENTATION:
        return is_memory_partial(row) || totals->peak_bytes == 0
                   ? HUGE_VAL
                   : 100 - 100 * (double)totals->peak_live_bytes / totals->peak_bytes;
    case RANK_BY_SELECTORS:
        return row->target == EMU16_TARGET_WIN16 ? totals->peak_selectors : HUGE_VAL;
    case RANK_BY_FAILED:
        return (double)totals->failures;
    default:
        return 0;
    }
}

static int compare_rows(const void *first, const void *second, void *order)
{
    const ranking_row *a = first;
    const ranking_row *b = second;
    const bool has_failed = a->totals.failures != 0;
    if (has_failed != (b->totals.failures != 0))
        return has_failed ? 1 : -1;
    ranking_column column = *(const ranking_column *)order;
    if (column == RANK_BY_DEFAULT)
        column = has_failed ? RANK_BY_FAILED : RANK_BY_MEMORY;
    const double x = figure_of(a, column);
    const double y = figure_of(b, column);
    return x != y ? (x > y) - (x < y) : strcmp(a->name, b->name);
}

static void print_cell(const ranking_row *rows, size_t count, const ranking_row *row,
                       ranking_column column)
{
    const double figure = figure_of(row, column);
    bool is_best = column != RANK_BY_FAILED && row->totals.failures == 0 && figure != HUGE_VAL;
    for (size_t i = 0; i < count; i++)
        is_best &= rows[i].totals.failures != 0 || figure_of(&rows[i], column) >= figure;
    const bool is_partial = column == RANK_BY_MEMORY && is_memory_partial(row);
    char text[32] = "-";
    if (figure != HUGE_VAL || is_partial)
        snprintf(text, sizeof text, columns[column].format,
                 is_partial ? row->totals.peak_bytes : figure);
    printf(" %*s%s", (int)strlen(columns[column].title), text,
           column == RANK_BY_FAILED ? "\n"
           : is_best                ? "*"
           : is_partial             ? "+"
                                    : " ");
}

void ranking_print(ranking_row *rows, size_t count, ranking_column order)
{
    qsort_r(rows, count, sizeof *rows, compare_rows, &order);
    int width = (int)strlen("Heap");
    bool has_partial = false;
    for (size_t i = 0; i < count; i++) {
        width = (int)strlen(rows[i].name) > width ? (int)strlen(rows[i].name) : width;
        has_partial |= is_memory_partial(&rows[i]);
    }
    printf("%-*s %-7s", width, "Heap", "System");
    for (ranking_column column = RANK_BY_8088; column <= RANK_BY_FAILED; column++)
        printf(" %s%c", columns[column].title, column == RANK_BY_FAILED ? '\n' : ' ');

    for (const ranking_row *row = rows; row < rows + count; row++) {
        if (row->totals.failures != 0 && (row == rows || row[-1].totals.failures == 0))
            puts("\nThese failed some requests, so they did less work:");
        char name[NAME_MAX + 1]; /* a program's own heap has its file's name */
        snprintf(name, sizeof name, "%s", row->name);
        text_make_printable(name);
        printf("%-*s %-5s %c", width, name, target_word(row->target), row->model);
        for (ranking_column column = RANK_BY_8088; column <= RANK_BY_FAILED; column++)
            print_cell(rows, count, row, column);
    }
    putchar('\n');
    if (rows[0].totals.failures == 0)
        puts("* The best of the heaps that met every request.");
    if (has_partial)
        puts("+ The heap also used memory that it had at start-up, which is not counted.");
    puts("Cycles are per operation. Fragmentation is the share of peak memory beyond the"
         "\npeak of live bytes.");
}
