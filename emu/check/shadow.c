#include "check/shadow.h"

#include <string.h>

#define LARGEST_SIZE (128U << 20)

/* False, and the end of checking, if the range is in the machine but cannot be marked. */
static bool covers(shadow *s, emu16_address address, uint32_t *size)
{
    *size = smaller(*size, excess(cpu_guest_memory_size(machine_cpu(s->blocks->m)), address));
    if (*size != 0 && address + *size > s->size)
        tracker_edit(s->blocks)->is_full = true;
    return *size != 0 && address + *size <= s->size;
}

void shadow_paint_memory(shadow *s, emu16_address address, uint32_t size, uint8_t clear,
                         uint8_t set)
{
    if (!covers(s, address, &size))
        return;
    uint8_t *marks = machine_edit(s->blocks->m, s->marks + address, size);
    if (clear == MARKS_ALL)
        memset(marks, set, size);
    for (uint32_t i = 0; clear != MARKS_ALL && i < size; i++)
        marks[i] = (uint8_t)((marks[i] & ~clear) | set);
}

void shadow_paint(shadow *s, location start, uint32_t size, uint8_t clear, uint8_t set)
{
    emu16_address address;
    for (uint32_t piece;
         (piece = s->blocks->space->resolve(s->blocks->m, start, size, &address)) != 0;
         start += piece, size -= piece)
        shadow_paint_memory(s, address, piece, clear, set);
}

static void on_moved(void *context, emu16_address from, emu16_address to, uint32_t size)
{
    shadow *s = context;
    if (covers(s, from, &size) && covers(s, to, &size))
        memmove(machine_edit(s->blocks->m, s->marks + to, size), s->marks + from, size);
}

emu16_status shadow_start(shadow *s, tracker *blocks)
{
    emu16 *m = blocks->m;
    const uint32_t size = smaller(cpu_guest_memory_size(machine_cpu(m)), LARGEST_SIZE);
    *s = (shadow){
        machine_reserve(m, size + CPU_PAGE_SIZE), size, blocks, {.moved = on_moved, .context = s}};
    return s->marks != NULL ? machine_observe(m, &s->observer) : EMU16_NO_MEMORY;
}
