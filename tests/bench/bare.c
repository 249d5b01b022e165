#include "bare.h"

#include <stdlib.h>
#include <string.h>

#include <unicorn/unicorn.h>

#include "base/array.h"
#include "base/bytes.h"
#include "measure.h"

enum {
    PAGE = 0x1000,
    TABLE_BASE = 0,
    CODE_BASE = PAGE,
    DATA_BASE = 2 * PAGE,
    MEMORY_SIZE = 3 * PAGE,
    CODE_SELECTOR = 0x08,
    DATA_SELECTOR = 0x10,
    TRAMPOLINE = 3,
    FRAME = PAGE - 4
};

struct bare_machine {
    _Alignas(PAGE) uint8_t memory[MEMORY_SIZE];
    uc_engine *uc;
    uint16_t code_segment, data_segment;
    uint64_t entry;
};

static void check(uc_err status)
{
    if (status != UC_ERR_OK)
        require(false, uc_strerror(status));
}

static void on_interrupt(uc_engine *uc, uint32_t vector, void *context)
{
    (void)vector;
    (void)context;
    uc_emu_stop(uc);
}

static uint16_t describe(bare_machine *b, uint16_t selector, uint32_t base, uint8_t rights)
{
    uint8_t *entry = b->memory + TABLE_BASE + selector;
    store16(entry, PAGE - 1);
    store32(entry + 2, base | (uint32_t)rights << 24);
    return selector;
}

bare_machine *bare_create(bool is_protected)
{
    static const uint8_t code[] = {0xD1, 0xE0, 0xCB, 0xCD, 0x60}; /* shl ax, 1; retf; int 60h */
    bare_machine *b = aligned_alloc(PAGE, sizeof *b);
    if (b == NULL)
        abort();
    *b = (bare_machine){
        .code_segment = CODE_BASE / 16, .data_segment = DATA_BASE / 16, .entry = CODE_BASE};
    memcpy(b->memory + CODE_BASE, code, sizeof code);
    check(uc_open(UC_ARCH_X86, is_protected ? UC_MODE_32 : UC_MODE_16, &b->uc));
    check(uc_mem_map_ptr(b->uc, 0, MEMORY_SIZE, UC_PROT_ALL, b->memory));
    check(uc_ctl_exits_enable(b->uc));
    uc_hook hook;
    check(uc_hook_add(b->uc, &hook, UC_HOOK_INTR, __extension__(void *) on_interrupt, NULL, 1, 0));
    if (is_protected) {
        b->code_segment = describe(b, CODE_SELECTOR, CODE_BASE, 0x9B);
        b->data_segment = describe(b, DATA_SELECTOR, DATA_BASE, 0x93);
        b->entry = 0;
        check(uc_reg_write(b->uc, UC_X86_REG_GDTR,
                           &(uc_x86_mmr){.base = TABLE_BASE, .limit = PAGE - 1}));
    }
    return b;
}

void bare_destroy(bare_machine *b)
{
    uc_close(b->uc);
    free(b);
}

uint16_t bare_twice(bare_machine *b, uint16_t value)
{
    int ids[] = {UC_X86_REG_CS, UC_X86_REG_SS, UC_X86_REG_DS, UC_X86_REG_SP, UC_X86_REG_AX};
    uint16_t sp = FRAME;
    void *const places[] = {&b->code_segment, &b->data_segment, &b->data_segment, &sp, &value};
    store32(b->memory + DATA_BASE + FRAME, emu16_make_far(b->code_segment, TRAMPOLINE));
    check(uc_reg_write_batch(b->uc, ids, places, COUNT_OF(ids)));
    check(uc_emu_start(b->uc, b->entry, 0, 0, 0));
    check(uc_reg_read(b->uc, UC_X86_REG_AX, &value));
    return value;
}

static void stop_at_exit(uc_engine *uc, uint32_t vector, void *context)
{
    (void)vector;
    (void)context;
    uint8_t ah = 0;
    check(uc_reg_read(uc, UC_X86_REG_AH, &ah));
    if (ah == 0x4C)
        uc_emu_stop(uc);
}

void bare_run_com(const uint8_t *bytes, size_t size)
{
    const uint16_t start = 0x100;
    uc_engine *uc;
    uc_hook hook;
    check(uc_open(UC_ARCH_X86, UC_MODE_16, &uc));
    check(uc_mem_map(uc, 0, UINT16_MAX + 1, UC_PROT_ALL));
    check(uc_mem_write(uc, start, bytes, size));
    check(uc_ctl_exits_enable(uc));
    check(uc_hook_add(uc, &hook, UC_HOOK_INTR, __extension__(void *) stop_at_exit, NULL, 1, 0));
    check(uc_emu_start(uc, start, 0, 0, 0));
    uc_close(uc);
}
