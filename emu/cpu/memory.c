/* The host's view of memory, and which pages have changed. */
#include "cpu/internal.h"

#define RESERVE_ALIGNMENT 64U

const void *cpu_peek(const cpu *c, emu16_address address)
{
    return c->memory + address;
}

void memory_mark_dirty(cpu *c, uint32_t page)
{
    if (c->page_flags[page] & PAGE_DIRTY)
        return;
    c->page_flags[page] |= PAGE_DIRTY;
    c->dirty_pages[c->dirty_count++] = page;
}

/* Unicorn does not notice the host's writes, and drops only code that it can fetch right now. */
void memory_forget_code(cpu *c, emu16_address address, uint32_t size)
{
    const emu16_address end = address + size;
    while (address < end) {
        const emu16_address page_end = (address | PAGE_OFFSET_MASK) + 1;
        const emu16_address stop = page_end < end ? page_end : end;
        if (c->page_flags[address >> PAGE_SHIFT] & PAGE_HAS_CODE) {
            const uint64_t linear = paging_linear_of_code(c, address);
            paging_flush(c);
            uc_ctl_remove_cache(c->uc, linear, linear + (stop - address));
        }
        address = stop;
    }
}

void memory_forget_all_code(cpu *c)
{
    memory_forget_code(c, 0, c->code_page_limit << PAGE_SHIFT);
}

void *cpu_poke(cpu *c, emu16_address address, uint32_t size)
{
    bool has_code = false;
    for (uint32_t page = address >> PAGE_SHIFT; page << PAGE_SHIFT < address + size; page++) {
        memory_mark_dirty(c, page);
        has_code |= c->page_flags[page] & PAGE_HAS_CODE;
    }
    if (has_code)
        memory_forget_code(c, address, size);
    return c->memory + address;
}

emu16_address cpu_reserve(cpu *c, uint32_t size)
{
    if (size > MEMORY_SIZE - c->reserved_end)
        return 0;
    const emu16_address address = c->reserved_end;
    c->reserved_end += (size + RESERVE_ALIGNMENT - 1) & ~(RESERVE_ALIGNMENT - 1);
    return address;
}
