/*
 * The registers as Unicorn keeps them. Its API takes several nanoseconds for each, and cannot set
 * a segment's base, so emu16 reads and writes them in place. quirks.c finds this structure, and
 * makes no machine unless the API agrees with it.
 */
#ifndef EMU16_CPU_STATE_H
#define EMU16_CPU_STATE_H

#include <stdbool.h>
#include <stdint.h>

/* Both lists are in the order in which instructions number the registers. */
typedef enum general_register {
    GENERAL_AX,
    GENERAL_CX,
    GENERAL_DX,
    GENERAL_BX,
    GENERAL_SP,
    GENERAL_BP,
    GENERAL_SI,
    GENERAL_DI,
    GENERAL_NONE /* R8, which is always 0 */
} general_register;

typedef enum segment_register {
    SEGMENT_ES,
    SEGMENT_CS,
    SEGMENT_SS,
    SEGMENT_DS,
    SEGMENT_FS,
    SEGMENT_GS,
    SEGMENT_NONE
} segment_register;

typedef struct segment_cache {
    uint32_t selector;
    uint64_t base;
    uint32_t limit;
    uint32_t rights; /* the descriptor's upper half */
} segment_cache;

/* With this `flag_operation`, the arithmetic flags are simply in `flag_source`. */
#define FLAGS_ARE_IN_SOURCE 1U

typedef struct unicorn_state {
    uint64_t general[16];
    uint64_t ip;    /* exact in the block hook, in the CPUID hook and between runs */
    uint64_t flags; /* during a run, without the arithmetic flags and the direction */
    uint64_t flag_result, flag_source, flag_second_source;
    uint32_t flag_operation;
    int32_t direction; /* 1 or -1 */
    uint32_t mode_bits[2];
    segment_cache segments[SEGMENT_NONE];
} unicorn_state;

static inline uint16_t state_word(const unicorn_state *s, unsigned index)
{
    return (uint16_t)s->general[index];
}

static inline void state_set_word(unicorn_state *s, unsigned index, uint32_t value)
{
    s->general[index] = (s->general[index] & ~(uint64_t)UINT16_MAX) | (uint16_t)value;
}

static inline uint16_t state_selector(const unicorn_state *s, unsigned index)
{
    return (uint16_t)s->segments[index].selector;
}

/* Linear CS:IP. IP can run past 64 KiB, so this takes all of EIP. */
static inline uint32_t state_code_linear(const unicorn_state *s)
{
    return (uint32_t)(s->segments[SEGMENT_CS].base + s->ip);
}

/* How an instruction's ModR/M byte and prefixes lead to an address. */
typedef struct address_form {
    uint8_t segment;     /* a segment_register */
    uint8_t base, index; /* each a general_register */
    uint8_t scale;       /* the index is shifted left by this */
    bool is_wide;
    uint32_t displacement;
} address_form;

static inline uint32_t state_offset(const unicorn_state *s, const address_form *form)
{
    const uint32_t sum = (uint32_t)s->general[form->base] +
                         ((uint32_t)s->general[form->index] << form->scale) + form->displacement;
    return form->is_wide ? sum : (uint16_t)sum;
}

/* address_form.c. Start with a form whose segment is SEGMENT_NONE, and give it the prefixes. */
/* False if the byte is no prefix of a segment or of the address size. */
bool address_form_take_prefix(address_form *form, uint8_t byte);
/* Takes a ModR/M byte that names memory, and what follows. Returns how many bytes that was. */
unsigned address_form_take_operand(address_form *form, const uint8_t *modrm);

#endif
