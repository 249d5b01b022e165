#include "check/shadow.h"

#include <string.h>

#define GUEST_PAGES (CPU_GUEST_MEMORY_SIZE / CPU_PAGE_SIZE)
#define POOL_SIZE (128U << 20)

bool shadow_start(shadow *s, cpu *c)
{
    s->cpu = c;
    s->directory = cpu_reserve(c, (GUEST_PAGES + 1) * sizeof *s->pages);
    const uint32_t guest_size = cpu_guest_memory_size(c);
    s->pool = cpu_reserve(c, (guest_size < POOL_SIZE ? guest_size : POOL_SIZE) + 2 * CPU_PAGE_SIZE);
    s->pages = cpu_peek(c, s->directory);
    s->marks = cpu_peek(c, s->pool);
    return s->directory != 0 && s->pool != 0;
}

static void set_page(shadow *s, uint32_t page, uint32_t value)
{
    const uint32_t size = sizeof *s->pages;
    *(uint32_t *)cpu_poke(s->cpu, s->directory + page * size, size) = value;
}

/* The marks of a range within one page, for writing. NULL if the pool is full. */
static uint8_t *edit(shadow *s, emu16_address address, uint32_t size)
{
    const uint32_t page = address / CPU_PAGE_SIZE;
    if (s->pages[page] == 0) {
        const uint32_t place = s->pages[GUEST_PAGES] + CPU_PAGE_SIZE;
        if (place == POOL_SIZE)
            return NULL;
        set_page(s, GUEST_PAGES, place);
        set_page(s, page, place);
    }
    return cpu_poke(s->cpu, s->pool + s->pages[page] + address % CPU_PAGE_SIZE, size);
}

static uint32_t within_page(emu16_address address, uint32_t size)
{
    const uint32_t room = CPU_PAGE_SIZE - address % CPU_PAGE_SIZE;
    return size < room ? size : room;
}

bool shadow_paint(shadow *s, emu16_address address, uint32_t size, uint8_t clear, uint8_t set)
{
    for (uint32_t piece; size > 0 && address < cpu_guest_memory_size(s->cpu);
         address += piece, size -= piece) {
        piece = within_page(address, size);
        if (set == 0 && s->pages[address / CPU_PAGE_SIZE] == 0)
            continue;
        uint8_t *marks = edit(s, address, piece);
        if (marks == NULL)
            return false;
        if (clear == MARKS_ALL) {
            memset(marks, set, piece);
            continue;
        }
        for (uint32_t i = 0; i < piece; i++)
            marks[i] = (uint8_t)((marks[i] & ~clear) | set);
    }
    return true;
}

bool shadow_copy(shadow *s, emu16_address to, emu16_address from, uint32_t size)
{
    for (uint32_t piece; size > 0; to += piece, from += piece, size -= piece) {
        piece = within_page(to, within_page(from, size));
        uint8_t *marks = edit(s, to, piece);
        if (marks == NULL)
            return false;
        memcpy(marks, shadow_at(s, from), piece);
    }
    return true;
}
