/* Opening Unicorn and bringing it into the chosen mode. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "cpu/internal.h"

#define OLDEST_UNICORN 0x020102U
/* Unicorn's default is 1 GiB, all of which it clears whenever it drops its translations. */
#define TRANSLATION_BUFFER_SIZE (64U << 20)

#define CR0_PROTECTED 0x1U
#define CR0_HAS_X87 0x10U
#define CR0_X87_FAULTS 0x20U
#define CR0_PAGING 0x80000000U

static void *map_zeros(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* Use is sparse, so a huge page would mostly clear memory that nothing touches. */
    (void)madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static void unmap(void *memory, size_t size)
{
    if (memory != NULL)
        munmap(memory, size);
}

static bool allocate(cpu *c)
{
    c->memory = map_zeros(MEMORY_SIZE);
    c->page_flags = map_zeros(MEMORY_PAGES);
    c->dirty_pages = map_zeros(MEMORY_PAGES * sizeof *c->dirty_pages);
    c->descriptors = map_zeros(DESCRIPTOR_TABLE_SIZE);
    c->cache = map_zeros(sizeof *c->cache);
    c->reserved_end = RESERVED_START;
    c->descriptor_table = cpu_reserve(c, DESCRIPTOR_TABLE_SIZE);
    c->store_map = cpu_reserve(c, STORE_MAP_SIZE);
    if (cs_open(CS_ARCH_X86, CS_MODE_16, &c->capstone) != CS_ERR_OK)
        return false;
    /* Capstone makes room for operand details only if they are on now. */
    cs_option(c->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    c->decoded = cs_malloc(c->capstone);
    cs_option(c->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    return c->memory != NULL && c->page_flags != NULL && c->dirty_pages != NULL &&
           c->descriptors != NULL && c->cache != NULL && c->decoded != NULL;
}

/* Unicorn takes every kind of callback as an object pointer, which ISO C cannot express. */
uc_err engine_add_hook(cpu *c, uc_hook *handle, int type, void (*callback)(void), uint64_t first,
                       uint64_t end)
{
    const union {
        void (*function)(void);
        void *object;
    } pointer = {callback};
    return uc_hook_add(c->uc, handle, type, pointer.object, c, end == 0 ? 1 : first,
                       end == 0 ? 0 : end - 1);
}

static uc_err open_unicorn(cpu *c)
{
    uc_err status = uc_open(UC_ARCH_X86, UC_MODE_32, &c->uc);
    if (status == UC_ERR_OK)
        status = uc_ctl_set_tcg_buffer_size(c->uc, TRANSLATION_BUFFER_SIZE);
    /* With an empty set of exits; a run that ends at an address leaks and retranslates. */
    if (status == UC_ERR_OK)
        status = uc_ctl_exits_enable(c->uc);
    if (status == UC_ERR_OK)
        status = uc_context_alloc(c->uc, &c->scratch_context);
    if (status != UC_ERR_OK)
        return status;
    if (c->mode != CPU_REAL)
        return uc_mem_map_ptr(c->uc, 0, RESERVED_START, UC_PROT_ALL, c->memory);
    /* Without paging, the guest must not be able to reach more than its megabyte. */
    status = uc_mem_map_ptr(c->uc, 0, CPU_LOW_MEMORY_SIZE, UC_PROT_ALL, c->memory);
    if (status != UC_ERR_OK)
        return status;
    return uc_mem_map_ptr(c->uc, CPU_LOW_MEMORY_SIZE, (size_t)WRAP_PAGES * CPU_PAGE_SIZE,
                          UC_PROT_ALL, c->memory);
}

static bool add_hooks(cpu *c)
{
    uc_hook handle;
    return engine_add_hook(c, &handle, UC_HOOK_BLOCK, (void (*)(void))counting_on_block, 0, 0) ==
               UC_ERR_OK &&
           engine_add_hook(c, &handle, UC_HOOK_EDGE_GENERATED,
                           (void (*)(void))counting_on_translation, 0, 0) == UC_ERR_OK &&
           engine_add_hook(c, &handle, UC_HOOK_INTR, (void (*)(void))run_on_interrupt, 0, 0) ==
               UC_ERR_OK;
}

/* Unicorn has no way to set the privilege level, but loading SS in virtual-8086 mode makes it 3. */
static bool enter_mode(cpu *c)
{
    static const int segments[] = {UC_X86_REG_SS, UC_X86_REG_CS, UC_X86_REG_DS,
                                   UC_X86_REG_ES, UC_X86_REG_FS, UC_X86_REG_GS};
    const uint32_t flags = EFLAGS_IOPL_3 | CPU_FLAG_INTERRUPT;
    const uint32_t x87 = c->mode == CPU_PROTECTED ? CR0_HAS_X87 : CR0_HAS_X87 | CR0_X87_FAULTS;
    if (c->mode == CPU_REAL) {
        registers_write(c, UC_X86_REG_CR0, x87);
        registers_write(c, UC_X86_REG_EFLAGS, flags);
    } else {
        if (!paging_start(c))
            return false;
        registers_write(c, UC_X86_REG_CR0, CR0_PROTECTED | x87 | CR0_PAGING);
        registers_write(c, UC_X86_REG_EFLAGS, flags | EFLAGS_VIRTUAL_8086);
    }
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        registers_write(c, segments[i], 0);
    if (c->mode == CPU_PROTECTED) {
        const uc_x86_mmr ldt = {.base = LDT_LINEAR, .limit = LDT_SIZE - 1};
        uc_reg_write(c->uc, UC_X86_REG_LDTR, &ldt);
        registers_write(c, UC_X86_REG_EFLAGS, flags);
    }
    /* The x87 as the BIOS leaves it: empty, with all exceptions masked. */
    registers_write(c, UC_X86_REG_FPCW, 0x037F);
    registers_write(c, UC_X86_REG_FPTAG, 0xFFFF);
    c->registers.reload_segments = true;
    return true;
}

static bool start(cpu *c, emu16_error *error)
{
    const unsigned version = uc_version(NULL, NULL) >> 8;
    if (version < OLDEST_UNICORN) {
        error_set(error, EMU16_HOST_ERROR, "emu16 needs Unicorn 2.1.2 or later, not %u.%u.%u",
                  version >> 16, version >> 8 & 0xFF, version & 0xFF);
        return false;
    }
    const uc_err status = allocate(c) ? open_unicorn(c) : UC_ERR_NOMEM;
    if (status != UC_ERR_OK) {
        error_set(error, EMU16_HOST_ERROR, "cannot make a CPU: %s", uc_strerror(status));
        return false;
    }
    if (!quirks_calibrate(c, error))
        return false;
    if (!add_hooks(c) || !enter_mode(c)) {
        error_no_memory(error);
        return false;
    }
    return true;
}

cpu *cpu_create(cpu_mode mode, emu16_error *error)
{
    cpu *c = calloc(1, sizeof *c);
    if (c == NULL) {
        error_no_memory(error);
        return NULL;
    }
    c->mode = mode;
    c->alarm = UINT64_MAX;
    c->return_linear = NO_ADDRESS;
    c->passing_linear = NO_ADDRESS;
    for (size_t i = 0; i < COUNT_OF(c->repeat_costs); i++)
        c->repeat_costs[i] = timing_of_repeat((uint8_t)i);
    counting_forget_last(c);
    if (!start(c, error)) {
        cpu_destroy(c);
        return NULL;
    }
    return c;
}

void cpu_destroy(cpu *c)
{
    if (c == NULL)
        return;
    snapshot_release_image(c, c->base_image);
    if (c->scratch_context != NULL)
        uc_context_free(c->scratch_context);
    if (c->uc != NULL) {
        /* Unicorn leaks its notes on pages of code that the guest has written to. */
        memory_forget_all_code(c);
        uc_close(c->uc);
    }
    if (c->decoded != NULL)
        cs_free(c->decoded, 1);
    if (c->capstone != 0)
        cs_close(&c->capstone);
    unmap(c->memory, MEMORY_SIZE);
    unmap(c->page_flags, MEMORY_PAGES);
    unmap(c->dirty_pages, MEMORY_PAGES * sizeof *c->dirty_pages);
    unmap(c->descriptors, DESCRIPTOR_TABLE_SIZE);
    unmap(c->cache, sizeof *c->cache);
    free(c->breakpoints.items);
    free(c->page_tables.items);
    free(c);
}
