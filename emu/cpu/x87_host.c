/*
 * Running the guest's instructions on the host's x87. Saving and loading its state costs as much
 * as dozens of instructions, so the guest's stays there until foreign code is to run. Neither
 * emu16 nor Unicorn computes with the x87.
 */
#include "cpu/x87.h"

#define CANCELS_STORE 0x0019U /* invalid operation, overflow and underflow */

/* A case for each register form, and for each memory form with its operand at RDI. */
#define FORM(n)                                                                                    \
    case n:                                                                                        \
        __asm__ volatile(                                                                          \
            "sahf; .byte %c1, %c2; lahf"                                                           \
            : "+a"(ax)                                                                             \
            : "i"(0xD8 + ((n) < X87_FIRST_MEMORY_FORM ? (n) >> 6 : (n) >> 3 & 7)),                 \
              "i"((n) < X87_FIRST_MEMORY_FORM ? 0xC0 + ((n)&0x3F) : ((n)&7) << 3 | 7), "D"(data)   \
            : "cc", "memory");                                                                     \
        break;
#define FORMS_4(n) FORM(n) FORM((n) + 1) FORM((n) + 2) FORM((n) + 3)
#define FORMS_16(n) FORMS_4(n) FORMS_4((n) + 4) FORMS_4((n) + 8) FORMS_4((n) + 12)
#define FORMS_64(n) FORMS_16(n) FORMS_16((n) + 16) FORMS_16((n) + 32) FORMS_16((n) + 48)
#define FORMS_256(n) FORMS_64(n) FORMS_64((n) + 64) FORMS_64((n) + 128) FORMS_64((n) + 192)

/* NOLINTNEXTLINE(readability-function-size): it is a jump table. */
static inline __attribute__((always_inline)) uint8_t execute(uint16_t form, void *data,
                                                             uint8_t flags)
{
    uint16_t ax = (uint16_t)(flags << 8);
    switch (form) {
        FORMS_256(0U)
        FORMS_256(0x100U)
        FORMS_64(X87_FIRST_MEMORY_FORM)
    default:
        break;
    }
    return (uint8_t)(ax >> 8);
}

static uint16_t status_word(void)
{
    uint16_t status;
    __asm__ volatile("fnstsw %0" : "=a"(status));
    return status;
}

static void restore_exception_flags(uint16_t status)
{
    x87_environment environment;
    __asm__ volatile("fnstenv %0; fnclex" : "=m"(environment));
    environment.status |= status & X87_EXCEPTION_FLAGS;
    __asm__ volatile("fldenv %0" : : "m"(environment));
}

static uint16_t control_word(void)
{
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return control;
}

x87_outcome x87_host_run(x87_unit *unit, const x87_instruction *decoded, void *data, uint8_t flags)
{
    if (!unit->is_on_host) {
        __asm__ volatile("fnstcw %0; frstor %1"
                         : "=m"(unit->host_control)
                         : "m"(unit->state.image));
        unit->is_on_host = true;
    }
    const uint16_t traits = decoded->traits;
    /* A PC goes on past an exception that its handler has left set. The host would take it. */
    const bool hides_error = unit->state.error != X87_NO_ERROR && !(traits & X87_NO_WAIT);
    const uint16_t hidden = hides_error ? status_word() : 0;
    if (hides_error)
        __asm__ volatile("fnclex");

    x87_outcome outcome = {0};
    if (!(traits & (X87_OBSOLETE | X87_WRITES_AX)))
        outcome.flags = execute(decoded->form, data, flags);
    outcome.status = status_word();
    const uint16_t unmasked = ~control_word() & X87_MASKS;
    unit->has_unmasked = unmasked != 0;
    outcome.is_store_cancelled =
        !(traits & X87_CONTROL) && (outcome.status & unmasked & CANCELS_STORE);
    if (hides_error && !(traits & X87_ENVIRONMENT)) {
        restore_exception_flags(hidden);
        outcome.status = status_word();
    }
    return outcome;
}

bool x87_host_run_plain(const x87_unit *unit, uint16_t form, void *data)
{
    execute(form, data, 0);
    return unit->has_unmasked && (status_word() & X87_ERROR_SUMMARY);
}

void x87_host_release(x87_unit *unit)
{
    __asm__ volatile("fnsave %0; fldcw %1" : "=m"(unit->state.image) : "m"(unit->host_control));
    unit->is_on_host = false;
}
