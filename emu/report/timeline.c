#include "report/timeline.h"

#include <stdlib.h>

/* Of equal moments, the first stays. */
static void offer(timeline_stretch *stretch, const moment *next)
{
    moment *kept = stretch->extremes;
    if (next->live_bytes > kept[MOST_LIVE].live_bytes)
        kept[MOST_LIVE] = *next;
    if (next->live_bytes < kept[LEAST_LIVE].live_bytes)
        kept[LEAST_LIVE] = *next;
    if (next->held_bytes > kept[MOST_HELD].held_bytes)
        kept[MOST_HELD] = *next;
    if (next->selectors > kept[MOST_SELECTORS].selectors)
        kept[MOST_SELECTORS] = *next;
    if (next->objects > kept[MOST_OBJECTS].objects)
        kept[MOST_OBJECTS] = *next;
}

static void join_pairs(timeline *line)
{
    line->count /= 2;
    line->shift++;
    for (size_t i = 0; i < line->count; i++) {
        line->stretches[i] = line->stretches[2 * i];
        for (size_t extreme = 0; extreme < EXTREME_COUNT; extreme++)
            offer(&line->stretches[i], &line->stretches[2 * i + 1].extremes[extreme]);
    }
}

void timeline_add(timeline *line, const moment *now)
{
    if (line->operations++ >> line->shift < line->count) {
        offer(&line->stretches[line->count - 1], now);
        return;
    }
    if (line->count == TIMELINE_STRETCHES)
        join_pairs(line);
    for (size_t extreme = 0; extreme < EXTREME_COUNT; extreme++)
        line->stretches[line->count].extremes[extreme] = *now;
    line->count++;
}

static int compare_moments(const void *a, const void *b)
{
    const uint64_t first = ((const moment *)a)->operation;
    const uint64_t second = ((const moment *)b)->operation;
    return (first > second) - (first < second);
}

bool timeline_list(const timeline *line, const moment *const *others, size_t count,
                   moment_list *list)
{
    const size_t total = count + line->count * EXTREME_COUNT;
    if (!ARRAY_RESERVE(list, total + 1))
        return false;
    moment *items = list->items;
    for (size_t i = 0; i < count; i++)
        items[i] = *others[i];
    for (size_t i = 0; i < total - count; i++)
        items[count + i] = line->stretches[i / EXTREME_COUNT].extremes[i % EXTREME_COUNT];
    qsort(items, total, sizeof *items, compare_moments);
    for (size_t i = 0; i < total; i++) {
        if (list->count == 0 || items[i].operation != items[list->count - 1].operation)
            items[list->count++] = items[i];
    }
    return true;
}
