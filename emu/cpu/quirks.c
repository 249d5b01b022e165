/*
 * The one place that leans on Unicorn's internals.
 *
 * Unicorn never delivers an exception, so it takes the next one for a double fault, and it has no
 * API for the error code. Both words are in a saved context, at offsets that vary by version.
 */
#include <string.h>

#include "base/error.h"
#include "cpu/internal.h"

#define NO_EXCEPTION UINT32_MAX
#define PROBE_SELECTOR 0x5A58U

static uint32_t word_at(const uc_context *context, size_t offset)
{
    uint32_t word;
    memcpy(&word, (const uint8_t *)context + offset, sizeof word);
    return word;
}

/* The offset of the only word that went from `from` to `to`, or 0. */
static size_t only_change(const uc_context *before, const uc_context *after, size_t size,
                          uint32_t from, uint32_t to)
{
    size_t found = 0;
    for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
        if (word_at(after, at) != to || word_at(before, at) != from)
            continue;
        if (found != 0)
            return 0;
        found = at;
    }
    return found;
}

static uc_context *save_context(const cpu *c)
{
    uc_context *context = NULL;
    if (uc_context_alloc(c->uc, &context) == UC_ERR_OK)
        uc_context_save(c->uc, context);
    return context;
}

static void on_probe_fault(uc_engine *uc, uint32_t vector, void *context)
{
    (void)vector;
    (void)context;
    uc_emu_stop(uc);
}

/* Loads a bad selector in the 32-bit mode that Unicorn starts in, and sees which words change. */
bool quirks_calibrate(cpu *c, emu16_error *error)
{
    /* jmp $+2; mov ds, ax; hlt. Until one block has ended normally, no translation is reported. */
    static const uint8_t probe_code[] = {0xEB, 0x00, 0x8E, 0xD8, 0xF4};
    memcpy(c->memory, probe_code, sizeof probe_code);
    registers_write(c, UC_X86_REG_EAX, PROBE_SELECTOR);
    uc_context *before = save_context(c);
    uc_hook probe = 0;
    if (before != NULL && engine_add_hook(c, &probe, UC_HOOK_INTR, (void (*)(void))on_probe_fault,
                                          0, 0) == UC_ERR_OK) {
        uc_emu_start(c->uc, 0, 0, 0, 0);
        uc_hook_del(c->uc, probe);
        uc_context *after = c->scratch_context;
        uc_context_save(c->uc, after);
        const size_t size = uc_context_size(c->uc);
        c->pending_exception_offset =
            only_change(before, after, size, NO_EXCEPTION, VECTOR_PROTECTION);
        c->error_code_offset = only_change(before, after, size, 0, PROBE_SELECTOR);
        uc_context_restore(c->uc, before);
    }
    if (before != NULL)
        uc_context_free(before);
    registers_write(c, UC_X86_REG_EAX, 0);
    /* Only a flush claims the translation buffer. Unclaimed, it is overwritten once it is full. */
    uc_ctl_flush_tb(c->uc);
    memset(c->memory, 0, sizeof probe_code);

    if (c->pending_exception_offset != 0 && c->error_code_offset != 0)
        return true;
    error_set(error, EMU16_HOST_ERROR,
              "this Unicorn keeps its exception state where emu16 cannot find it; use 2.1.2");
    return false;
}

uint32_t quirks_acknowledge_exception(cpu *c)
{
    const uint32_t none = NO_EXCEPTION;
    uc_context_save(c->uc, c->scratch_context);
    memcpy((uint8_t *)c->scratch_context + c->pending_exception_offset, &none, sizeof none);
    uc_context_restore(c->uc, c->scratch_context);
    return word_at(c->scratch_context, c->error_code_offset);
}
