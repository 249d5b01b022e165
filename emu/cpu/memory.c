/* The host's view of memory, and which pages have changed. */
#include "cpu/internal.h"

const void *cpu_peek(const cpu *c, emu16_address address)
{
    return space_at(c, address);
}

void memory_mark_dirty(cpu *c, uint32_t page)
{
    if (c->page_flags[page] & PAGE_DIRTY)
        return;
    c->page_flags[page] |= PAGE_DIRTY;
    c->dirty_pages[c->dirty_count++] = page;
}

void memory_drop_translations(cpu *c, emu16_address address, uint32_t size)
{
    const uint64_t linear =
        c->mode == CPU_PROTECTED ? DIRECT_START + address : banks_linear_of(c, address);
    if (linear == NO_ADDRESS)
        return;
    paging_flush(c);
    uc_ctl_remove_cache(c->uc, linear, linear + size);
}

/* Unicorn does not notice the host's writes, and drops only code that it can fetch right now. */
void memory_forget_code(cpu *c, emu16_address address, uint32_t size)
{
    const emu16_address end = address + size;
    while (address < end) {
        const emu16_address page_end = (address | PAGE_OFFSET_MASK) + 1;
        const emu16_address stop = page_end < end ? page_end : end;
        if (c->page_flags[address >> PAGE_SHIFT] & PAGE_HAS_CODE)
            memory_drop_translations(c, address, stop - address);
        address = stop;
    }
}

void memory_forget_all_code(cpu *c)
{
    memory_forget_code(c, 0, c->code_page_limit << PAGE_SHIFT);
}

static __attribute__((noinline)) void note_change(cpu *c, emu16_address address, uint32_t size)
{
    unsigned flags = 0;
    for (uint32_t page = address >> PAGE_SHIFT; page << PAGE_SHIFT < address + size; page++) {
        memory_mark_dirty(c, page);
        flags |= c->page_flags[page];
    }
    if (flags & PAGE_IS_WATCHED)
        hazards_note_change(c, address, size);
    if (flags & PAGE_HAS_CODE)
        memory_forget_code(c, address, size);
}

/* Most writes are to one page of data that is dirty already. */
void *memory_edit(cpu *c, emu16_address address, uint32_t size)
{
    const unsigned flags = c->page_flags[address >> PAGE_SHIFT];
    if ((flags & (PAGE_DIRTY | PAGE_IS_WATCHED | PAGE_HAS_CODE)) != PAGE_DIRTY ||
        (address & PAGE_OFFSET_MASK) + size > CPU_PAGE_SIZE)
        note_change(c, address, size);
    return space_at(c, address);
}

void *cpu_poke(cpu *c, emu16_address address, uint32_t size)
{
    if (address < c->shadowed_size)
        cpu_make_defined(c, address, size);
    return memory_edit(c, address, size);
}
