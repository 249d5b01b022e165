/* The page tables. They are in PAE format, which is the one with a no-execute bit. */
#include "base/bytes.h"
#include "cpu/internal.h"

#define ENTRY_PRESENT 0x01U
#define ENTRY_WRITABLE 0x02U
#define ENTRY_USER 0x04U
#define ENTRY_ACCESSED 0x20U
#define ENTRY_DIRTY 0x40U
#define ENTRY_NO_EXECUTE (UINT64_C(1) << 63)
#define ENTRIES_PER_TABLE 512U

#define CR4_PAE 0x20U
#define MSR_EFER 0xC0000080U
#define EFER_NO_EXECUTE 0x800U

#define LINEAR_PAGES ((LDT_LINEAR + LDT_SIZE) >> PAGE_SHIFT)
#define TABLE_COUNT (LINEAR_PAGES / ENTRIES_PER_TABLE + 1)

_Static_assert(TABLES_ADDRESS + TABLE_COUNT * CPU_PAGE_SIZE <= RESERVED_START, "the tables fit");
_Static_assert(WINDOWS_START + CPU_LDT_ENTRIES * WINDOW_PAGES * CPU_PAGE_SIZE <= DIRECT_START,
               "the windows fit");

_Static_assert(TABLES_ADDRESS + (DATA_ALIAS_START + 2 * CPU_HIGH_MEMORY_END) / ENTRIES_PER_TABLE <=
                   TABLES_START + CHUNK_SIZE,
               "the tables of DOS fit");

static void open_table(cpu *c, uint32_t table)
{
    uint64_t *directory_entry = &paging_entries_at(c, DIRECTORIES_ADDRESS)[table];
    if (*directory_entry != 0)
        return;
    *directory_entry =
        (TABLES_ADDRESS + table * CPU_PAGE_SIZE) | ENTRY_PRESENT | ENTRY_WRITABLE | ENTRY_USER;
    c->page_tables.items[c->page_tables.count++] = (uint16_t)table;
}

static void set_entry(cpu *c, uint32_t linear, uint64_t wanted)
{
    uint64_t *entry = &paging_entries_at(c, TABLES_ADDRESS)[linear >> PAGE_SHIFT];
    if ((*entry & ~(uint64_t)(ENTRY_ACCESSED | ENTRY_DIRTY)) == wanted)
        return;
    if (*entry & ENTRY_DIRTY)
        memory_mark_dirty(c, paging_page_of(*entry));
    if (*entry & ENTRY_ACCESSED)
        c->tlb_is_stale = true;
    open_table(c, (linear >> PAGE_SHIFT) / ENTRIES_PER_TABLE);
    *entry = wanted;
    c->hazards.are_exits_stale |= (wanted & WATCHED_START) != 0;
}

void paging_map(cpu *c, uint32_t linear, uint32_t page, page_access access)
{
    static const uint64_t bits[] = {
        [PAGE_READ_ONLY] = ENTRY_PRESENT | ENTRY_USER,
        [PAGE_WRITABLE] = ENTRY_PRESENT | ENTRY_USER | ENTRY_WRITABLE,
        [PAGE_SYSTEM] = ENTRY_PRESENT,
    };
    if (access == PAGE_ABSENT) {
        set_entry(c, linear, 0);
        return;
    }
    const uint64_t entry = page << PAGE_SHIFT | bits[access];
    /* Unicorn misses writes to code through a page that is not executable. */
    const uint64_t as_data =
        ENTRY_NO_EXECUTE | (page << PAGE_SHIFT < TABLES_START ? PLAIN_START : 0);
    const uint64_t view = c->page_flags[page] & PAGE_IS_WATCHED ? WATCHED_START : as_data;
    set_entry(c, linear, entry | (c->page_flags[page] & PAGE_IS_MIXED ? MIXED_START : view));
    if (c->has_data_alias && linear < CPU_HIGH_MEMORY_END)
        set_entry(c, DATA_ALIAS_START + linear, entry | view);
}

static void map_all_low(cpu *c)
{
    for (uint32_t page = 0; page < COUNT_OF(c->low_pages); page++)
        paging_map(c, page << PAGE_SHIFT, c->low_pages[page], PAGE_WRITABLE);
}

void paging_add_data_alias(cpu *c)
{
    if (c->has_data_alias)
        return;
    c->has_data_alias = true;
    map_all_low(c);
}

void paging_remap_low(cpu *c, uint32_t page)
{
    for (uint32_t index = 0; index < COUNT_OF(c->low_pages); index++) {
        if (c->low_pages[index] == page)
            paging_map(c, index << PAGE_SHIFT, page, PAGE_WRITABLE);
    }
}

bool paging_start(cpu *c)
{
    if (!ARRAY_RESERVE(&c->page_tables, TABLE_COUNT))
        return false;
    uint64_t *root = paging_entries_at(c, ROOT_ADDRESS);
    root[0] = DIRECTORIES_ADDRESS | ENTRY_PRESENT;
    root[1] = (DIRECTORIES_ADDRESS + CPU_PAGE_SIZE) | ENTRY_PRESENT;
    if (c->mode == CPU_PROTECTED) {
        for (uint32_t at = 0; at < LDT_SIZE; at += CPU_PAGE_SIZE)
            paging_map(c, LDT_LINEAR + at, (LDT_ADDRESS + at) >> PAGE_SHIFT, PAGE_SYSTEM);
    } else {
        map_all_low(c);
        paging_map(c, SCRATCH_LINEAR, SCRATCH_ADDRESS >> PAGE_SHIFT, PAGE_WRITABLE);
    }
    const uc_x86_msr efer = {.rid = MSR_EFER, .value = EFER_NO_EXECUTE};
    registers_write(c, UC_X86_REG_CR4, CR4_PAE);
    registers_write(c, UC_X86_REG_CR3, ROOT_ADDRESS);
    return uc_reg_write(c->uc, UC_X86_REG_MSR, &efer) == UC_ERR_OK;
}

bool paging_write_pointer(cpu *c, uint32_t linear, emu16_far value)
{
    const emu16_address first = paging_address_of(c, linear);
    if (first == NO_ADDRESS || ((linear & PAGE_OFFSET_MASK) > CPU_PAGE_SIZE - sizeof value &&
                                paging_address_of(c, linear + 3) != first + 3))
        return false;
    store32(memory_edit(c, first, sizeof value), value);
    if (!hazards_are_settled(c) && !hazards_settle(c))
        run_halt(c, HALT_NONE);
    return true;
}

bool paging_set_code(cpu *c, uint32_t page, bool has_code)
{
    if (has_code == ((c->page_flags[page] & PAGE_HAS_CODE) != 0))
        return false;
    c->page_flags[page] ^= PAGE_HAS_CODE;
    if (page >= c->code_page_limit)
        c->code_page_limit = page + 1;
    if (c->mode != CPU_REAL) {
        c->page_flags[page] ^= PAGE_IS_WATCHED;
        hazards_note_change(c, page << PAGE_SHIFT, CPU_PAGE_SIZE);
    }
    if (c->mode == CPU_VIRTUAL_8086)
        paging_remap_low(c, page);
    else if (c->mode == CPU_PROTECTED)
        paging_map(c, DIRECT_START + (page << PAGE_SHIFT), page, PAGE_WRITABLE);
    return true;
}

void paging_each_runnable_page(cpu *c, void (*visit)(cpu *c, uint32_t linear, uint32_t page))
{
    for (uint32_t page = 0; c->mode == CPU_REAL && page < LOW_PAGES + WRAP_PAGES; page++)
        visit(c, page << PAGE_SHIFT, c->low_pages[page]);
    for (size_t i = 0; i < c->page_tables.count; i++) {
        const uint32_t first = c->page_tables.items[i] * ENTRIES_PER_TABLE;
        for (uint32_t index = first; index < first + ENTRIES_PER_TABLE; index++) {
            const uint64_t entry = paging_entries_at(c, TABLES_ADDRESS)[index];
            if (entry & WATCHED_START)
                visit(c, index << PAGE_SHIFT, paging_page_of(entry));
        }
    }
}

static void collect_table(cpu *c, uint64_t *entries)
{
    enum {
        GROUP = 16 /* most entries are clean, so they are ruled out a group at a time */
    };
    for (uint64_t *group = entries; group < entries + ENTRIES_PER_TABLE; group += GROUP) {
        uint64_t any = 0;
        for (unsigned i = 0; i < GROUP; i++)
            any |= group[i];
        for (unsigned i = 0; (any & ENTRY_DIRTY) && i < GROUP; i++) {
            if (group[i] & ENTRY_DIRTY) {
                group[i] &= ~(uint64_t)ENTRY_DIRTY;
                memory_mark_dirty(c, paging_page_of(group[i]));
            }
        }
    }
}

void paging_collect_dirty(cpu *c)
{
    if (c->mode == CPU_REAL) {
        for (uint32_t page = 0; page < COUNT_OF(c->low_pages); page++)
            memory_mark_dirty(c, c->low_pages[page]);
        return;
    }
    for (size_t i = 0; i < c->page_tables.count; i++) {
        const uint32_t table = c->page_tables.items[i];
        uint64_t *directory_entry = &paging_entries_at(c, DIRECTORIES_ADDRESS)[table];
        if (!(*directory_entry & ENTRY_ACCESSED))
            continue;
        /* The MMU sets these bits again only for pages that are not in the TLB. */
        *directory_entry &= ~(uint64_t)ENTRY_ACCESSED;
        c->tlb_is_stale = true;
        collect_table(c, paging_entries_at(c, TABLES_ADDRESS + table * CPU_PAGE_SIZE));
    }
}

void paging_flush(cpu *c)
{
    if (c->tlb_is_stale)
        uc_ctl_flush_tlb(c->uc);
    c->tlb_is_stale = false;
}
