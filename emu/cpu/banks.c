/*
 * Bank switching on DOS: the EMS page frame and the 64 KiB above 1 MiB can show other memory.
 * Unicorn holds a translation of code in a bank only for as long as the bank shows that code.
 */
#include "cpu/internal.h"

static uint32_t start_of(unsigned bank)
{
    return bank == CPU_HIGH_BANK ? CPU_LOW_MEMORY_SIZE : CPU_FRAME_START + bank * CPU_BANK_SIZE;
}

static uint32_t size_of(unsigned bank)
{
    return bank == CPU_HIGH_BANK ? WRAP_PAGES * CPU_PAGE_SIZE : CPU_BANK_SIZE;
}

void banks_start(cpu *c)
{
    for (uint32_t page = 0; page < COUNT_OF(c->low_pages); page++)
        c->low_pages[page] = page % LOW_PAGES;
    c->unbanked_size = cpu_has_banks(c) ? CPU_FRAME_START : CPU_LOW_MEMORY_SIZE;
}

bool cpu_has_banks(const cpu *c)
{
    return c->mode != CPU_PROTECTED && c->guest_size > CPU_LOW_MEMORY_SIZE;
}

/* Real mode has no page tables, so there each bank is a region of Unicorn's own. */
static uc_err add_region(cpu *c, uint32_t linear, uint32_t size)
{
    return uc_mem_map_ptr(c->uc, linear, size, UC_PROT_READ | UC_PROT_EXEC,
                          c->memory + banks_address_of(c, linear));
}

uc_err banks_add_regions(cpu *c)
{
    uc_err status = add_region(c, 0, c->unbanked_size);
    for (uint32_t linear = c->unbanked_size; linear < CPU_LOW_MEMORY_SIZE && status == UC_ERR_OK;
         linear += CPU_BANK_SIZE)
        status = add_region(c, linear, CPU_BANK_SIZE);
    return status != UC_ERR_OK ? status
                               : add_region(c, start_of(CPU_HIGH_BANK), size_of(CPU_HIGH_BANK));
}

static void show(cpu *c, unsigned bank, emu16_address wanted)
{
    const uint32_t linear = start_of(bank);
    const uint32_t size = size_of(bank);
    const emu16_address old = banks_address_of(c, linear);
    const emu16_address address = wanted != 0 ? wanted : linear % CPU_LOW_MEMORY_SIZE;
    if (address == old)
        return;
    memory_forget_code(c, old, size);
    for (uint32_t at = 0; at < size; at += CPU_PAGE_SIZE) {
        c->low_pages[(linear + at) >> PAGE_SHIFT] = (address + at) >> PAGE_SHIFT;
        if (c->mode == CPU_REAL)
            memory_mark_dirty(c, (old + at) >> PAGE_SHIFT);
        else
            paging_map(c, linear + at, (address + at) >> PAGE_SHIFT, PAGE_WRITABLE);
    }
    if (c->mode == CPU_REAL) {
        uc_mem_unmap(c->uc, linear, size);
        (void)add_region(c, linear, size);
        c->hazards.are_exits_stale = true;
    }
    /* An instruction may start before either edge of the bank and end after it. */
    hazards_note_change(c, banks_address_of(c, linear - 1), 1);
    hazards_note_change(c, address + size - 1, 1);
    if (c->preview != NULL)
        preview_lose_step(c);
}

void cpu_switch_bank(cpu *c, unsigned bank, emu16_address address)
{
    *(emu16_address *)cpu_poke(c, c->bank_table + bank * (uint32_t)sizeof address, sizeof address) =
        address;
    show(c, bank, address);
}

emu16_address cpu_bank_address(const cpu *c, unsigned bank)
{
    return ((const emu16_address *)cpu_peek(c, c->bank_table))[bank];
}

void banks_restored(cpu *c)
{
    for (unsigned bank = 0; cpu_has_banks(c) && bank < CPU_BANK_COUNT; bank++)
        show(c, bank, cpu_bank_address(c, bank));
}

uint32_t cpu_low_piece(const cpu *c, uint32_t linear, uint32_t size, emu16_address *address)
{
    uint32_t page = linear >> PAGE_SHIFT;
    *address = 0;
    if (page >= COUNT_OF(c->low_pages))
        return 0;
    *address = banks_address_of(c, linear);
    uint32_t piece = CPU_PAGE_SIZE - (linear & PAGE_OFFSET_MASK);
    for (; piece < size && page + 1 < COUNT_OF(c->low_pages) &&
           c->low_pages[page + 1] == c->low_pages[page] + 1;
         page++)
        piece += CPU_PAGE_SIZE;
    return smaller(piece, size);
}

uint32_t banks_linear_of(const cpu *c, emu16_address address)
{
    if (address < c->unbanked_size)
        return address;
    for (uint32_t page = c->unbanked_size >> PAGE_SHIFT; page < COUNT_OF(c->low_pages); page++) {
        if (c->low_pages[page] == address >> PAGE_SHIFT)
            return page << PAGE_SHIFT | (address & PAGE_OFFSET_MASK);
    }
    return NO_ADDRESS;
}
