/* The guest's memory as the trials see it, and finding a heap's variables in it. */
#include <string.h>

#include "alloc/behaviour/probe.h"

static uint32_t resolve(const probe *p, location at, uint32_t size, emu16_address *address)
{
    return p->space->resolve(p->m, at, size, address);
}

const uint8_t *probe_view(const probe *p, location at, uint32_t size)
{
    emu16_address address;
    return resolve(p, at, size, &address) == size ? cpu_peek(machine_cpu(p->m), address) : NULL;
}

uint8_t probe_byte(const probe *p, location at)
{
    const uint8_t *byte = probe_view(p, at, 1);
    return byte != NULL ? *byte : 0;
}

void probe_write(probe *p, location at, const void *bytes, uint32_t size)
{
    emu16_address address;
    if (resolve(p, at, size, &address) == size)
        memcpy(cpu_poke(machine_cpu(p->m), address, size), bytes, size);
}

void probe_fill(probe *p, emu16_far block, uint32_t size, uint8_t value)
{
    emu16_address address;
    if (resolve(p, probe_at(p, block), size, &address) == size)
        memset(cpu_poke(machine_cpu(p->m), address, size), value, size);
}

bool probe_overlap(const probe *p, emu16_far a, uint32_t a_size, emu16_far b, uint32_t b_size)
{
    return probe_at(p, a) < probe_at(p, b) + b_size && probe_at(p, b) < probe_at(p, a) + a_size;
}

location probe_locate_access(const probe *p, emu16_address address)
{
    if (!probe_is_win16(p))
        return address;
    const emu16_registers *r = cpu_registers(machine_cpu(p->m));
    const uint16_t segments[] = {r->ss, r->ds, r->es};
    for (size_t i = 0; i < COUNT_OF(segments); i++) {
        const location start = probe_at(p, emu16_make_far(segments[i], 0));
        emu16_address base;
        const uint32_t size = resolve(p, start, SEGMENT_SIZE, &base);
        if (address - base < size)
            return start + (address - base);
    }
    return 0;
}

/* All of memory on DOS. On Win16 that would be too much, and only DGROUP is wanted. */
static location window_of(const probe *p)
{
    return probe_is_win16(p) ? p->known->image_start / SEGMENT_SIZE * SEGMENT_SIZE : 0;
}

static bool range_holds(const probe *p, location start, const void *bytes, size_t count)
{
    emu16_address address;
    const uint32_t size = resolve(p, start, CPU_LOW_MEMORY_SIZE, &address);
    return size != 0 && memmem(cpu_peek(machine_cpu(p->m), address), size, bytes, count) != NULL;
}

bool probe_finds_bytes(const probe *p, emu16_far block, const void *bytes, size_t count)
{
    return range_holds(p, window_of(p), bytes, count) ||
           (probe_is_win16(p) &&
            range_holds(p, probe_at(p, emu16_make_far(emu16_segment_of(block), 0)), bytes, count));
}

void probe_remember_memory(probe *p)
{
    emu16_address address;
    p->before_size = resolve(p, window_of(p), CPU_LOW_MEMORY_SIZE, &address);
    if (p->before_size != 0)
        memcpy(p->before, cpu_peek(machine_cpu(p->m), address), p->before_size);
}

bool probe_has_changed(const probe *p, location at, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++) {
        const uint32_t offset = at + i - window_of(p);
        if (probe_byte(p, at + i) != (offset < p->before_size ? p->before[offset] : 0))
            return true;
    }
    return false;
}

bool probe_is_dos_block(const probe *p, emu16_far block)
{
    const uint32_t mcb = convention_load(p->m, emu16_make_far(emu16_segment_of(block) - 1, 0), 4);
    return ((uint8_t)mcb == 'M' || (uint8_t)mcb == 'Z') && (uint16_t)(mcb >> 8) == p->known->psp;
}

bool probe_is_in_image(const probe *p, location at)
{
    return at >= p->known->image_start && at < p->known->image_end;
}

bool probe_is_variable(const heap_variables *variables, location at, uint32_t size)
{
    for (uint32_t i = 0; i < variables->count; i++) {
        if (variables->bytes[i] - at < size)
            return true;
    }
    return false;
}

static void find_variables_in(const probe *p, location start, location floor,
                              heap_variables *variables)
{
    const region *block = catalog_live_at(p->blocks, LEVEL_SYSTEM, start);
    const location window = window_of(p);
    const uint8_t *now = probe_view(p, window, p->before_size);
    if (block == NULL || now == NULL)
        return;
    /* Only a heap in an array has variables above it. Win16's segments lie in no order. */
    const bool is_static = probe_is_in_image(p, floor);
    const location limit = is_static || probe_is_win16(p) ? p->known->image_end : floor;
    const location end =
        smaller(smaller(limit, block->start + block->room), window + p->before_size);
    const location ceiling = is_static ? p->ceiling : floor;
    const location stack = probe_at(p, emu16_make_far(p->base.ss, p->base.sp));
    for (location at = start; at < end && variables->count < MAX_HEAP_VARIABLES; at++) {
        if (now[at - window] != p->before[at - window] && (at < floor || at >= ceiling) &&
            stack - at > smaller(PROBE_STACK_REACH, p->base.sp) &&
            !probe_is_variable(variables, at, 1))
            variables->bytes[variables->count++] = at;
    }
}

void probe_find_variables(const probe *p, location floor, heap_variables *variables)
{
    find_variables_in(p, p->known->image_start, floor, variables);
    /* An overlay loader may have given DGROUP a DOS block of its own. */
    const location dgroup = probe_at(p, emu16_make_far(p->known->data_segment, 0));
    if (!probe_is_win16(p) && p->known->data_segment > p->known->psp &&
        catalog_live_at(p->blocks, LEVEL_SYSTEM, dgroup) !=
            catalog_live_at(p->blocks, LEVEL_SYSTEM, p->known->image_start))
        find_variables_in(p, dgroup, floor, variables);
}
