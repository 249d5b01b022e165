#include "check/shadow.h"

#include <string.h>

#define GUEST_PAGES (CPU_GUEST_MEMORY_SIZE / CPU_PAGE_SIZE)
#define POOL_SIZE (128U << 20)

typedef struct spared_range {
    location low, top;
} spared_range;

/* The marks of a range within one page, for writing. NULL if the pool is full. */
static uint8_t *edit(shadow *s, emu16_address address, uint32_t size)
{
    emu16 *m = s->blocks->m;
    const uint32_t *page = &s->pages[address / CPU_PAGE_SIZE];
    if (*page == 0) {
        const uint32_t place = s->pages[GUEST_PAGES] + CPU_PAGE_SIZE;
        if (place == POOL_SIZE) {
            tracker_edit(s->blocks)->is_full = true;
            return NULL;
        }
        *(uint32_t *)MACHINE_EDIT(m, &s->pages[GUEST_PAGES]) = place;
        *(uint32_t *)MACHINE_EDIT(m, page) = place;
    }
    return machine_edit(m, shadow_at(s, address), size);
}

static uint32_t within_page(emu16_address address, uint32_t size)
{
    return smaller(size, CPU_PAGE_SIZE - address % CPU_PAGE_SIZE);
}

void shadow_paint_memory(shadow *s, emu16_address address, uint32_t size, uint8_t clear,
                         uint8_t set)
{
    for (uint32_t piece; size > 0 && address < cpu_guest_memory_size(machine_cpu(s->blocks->m));
         address += piece, size -= piece) {
        piece = within_page(address, size);
        uint8_t *marks =
            set != 0 || s->pages[address / CPU_PAGE_SIZE] != 0 ? edit(s, address, piece) : NULL;
        if (marks != NULL && clear == MARKS_ALL)
            memset(marks, set, piece);
        for (uint32_t i = 0; marks != NULL && clear != MARKS_ALL && i < piece; i++)
            marks[i] = (uint8_t)((marks[i] & ~clear) | set);
    }
}

/* The range's address may change with any service or restore. */
static void follow_spared(void *context)
{
    const shadow *s = context;
    emu16_address address = 0;
    const uint32_t size = s->blocks->space->resolve(s->blocks->m, s->spared->low,
                                                    s->spared->top - s->spared->low, &address);
    machine_spare_stack(s->blocks->m, size != 0 ? address : 0, size);
}

void shadow_spare(shadow *s, location low, location top)
{
    emu16_address address;
    const uint32_t size = s->blocks->space->resolve(s->blocks->m, low, top - low, &address);
    uint8_t marks = 0;
    for (uint32_t i = 0; i < size; i++)
        marks |= *shadow_at(s, address + i);
    *(spared_range *)MACHINE_EDIT(s->blocks->m, s->spared) =
        (spared_range){low, marks == 0 ? top : low};
    follow_spared(s);
}

void shadow_paint(shadow *s, location start, uint32_t size, uint8_t clear, uint8_t set)
{
    if (set != 0 && start < s->spared->top && start + size > s->spared->low)
        shadow_spare(s, 0, 0);
    emu16_address address;
    for (uint32_t piece;
         (piece = s->blocks->space->resolve(s->blocks->m, start, size, &address)) != 0;
         start += piece, size -= piece)
        shadow_paint_memory(s, address, piece, clear, set);
}

static void on_moved(void *context, emu16_address from, emu16_address to, uint32_t size)
{
    shadow *s = context;
    for (uint32_t piece; size > 0; to += piece, from += piece, size -= piece) {
        piece = within_page(to, within_page(from, size));
        uint8_t *marks = edit(s, to, piece);
        if (marks != NULL)
            memcpy(marks, shadow_at(s, from), piece);
    }
    /* Nothing is spared until the service ends, as another block may take the stack's old place. */
    machine_spare_stack(s->blocks->m, 0, 0);
}

static void on_service(void *context, const emu16_service_call *call)
{
    (void)call;
    follow_spared(context);
}

emu16_status shadow_start(shadow *s, tracker *blocks)
{
    emu16 *m = blocks->m;
    *s = (shadow){
        machine_reserve(m, (GUEST_PAGES + 1) * sizeof *s->pages),
        machine_reserve(m, smaller(cpu_guest_memory_size(machine_cpu(m)), POOL_SIZE) + 2 * CPU_PAGE_SIZE),
        machine_reserve(m, sizeof *s->spared),
        blocks,
        {.service = on_service, .moved = on_moved, .restored = follow_spared, .context = s}};
    return s->pages != NULL && s->marks != NULL && s->spared != NULL
               ? machine_observe(m, &s->observer)
               : EMU16_NO_MEMORY;
}
