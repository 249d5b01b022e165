/* The preview of the x87. It follows no values, and a number is defined wholly or not at all. */
#include "cpu/preview.h"

#define CONDITION_CODES 0x4700U

typedef struct x87_origins x87_origins;

static cpu_origin *st(x87_origins *x, unsigned index)
{
    return &x->registers[(x->top + index) % COUNT_OF(x->registers)];
}

static cpu_origin either(cpu_origin a, cpu_origin b)
{
    return a != 0 ? a : b;
}

static void push(x87_origins *x, cpu_origin origin)
{
    x->top--;
    *st(x, 0) = origin;
}

static void pop(x87_origins *x, unsigned count)
{
    for (; count > 0; count--, x->top++)
        *st(x, 0) = 0;
}

/* The row of FADD, FMUL, FCOM, FCOMP, FSUB and FDIV. */
static void calculate(x87_origins *x, unsigned field, cpu_origin *target, cpu_origin other)
{
    *(field == 2 || field == 3 ? &x->status : target) = either(*st(x, 0), other);
    pop(x, field == 3);
}

static datum status_word(const x87_origins *x)
{
    return (datum){0, x->status != 0 ? CONDITION_CODES : 0, x->status, 0};
}

static void with_memory(preview *p, const action *a, pointer at)
{
    x87_origins *x = &p->state.x87;
    const unsigned opcode = a->constant >> 8;
    const unsigned field = a->constant >> 3 & 7;
    const unsigned size = a->source.size;
    const bool is_state = (opcode == 1 || opcode == 5) && field >= 4;
    if (opcode == 5 && field == 7) {
        preview_store(p, at, size, status_word(x));
    } else if (a->target.form == PLACE_MEMORY) {
        preview_store_whole(p, at, size, is_state ? 0 : *st(x, 0));
        pop(x, !is_state && field != 2);
    } else {
        const cpu_origin loaded = preview_load_whole(p, at, size);
        if (opcode % 2 == 0)
            calculate(x, field, st(x, 0), loaded);
        else if (!is_state)
            push(x, loaded);
    }
    /* FSAVE and FRSTOR */
    if (opcode == 5 && (field == 4 || field == 6))
        *x = (x87_origins){0};
}

/* Those of opcode D9 that name no register. */
static void with_top(x87_origins *x, uint8_t code)
{
    if (code == 0xE4 || code == 0xE5) { /* FTST, FXAM */
        x->status = *st(x, 0);
    } else if (code >= 0xE8 && code < 0xF0) { /* constants */
        push(x, 0);
    } else if (code == 0xF1 || code == 0xF3 || code == 0xF9) { /* FYL2X, FPATAN, FYL2XP1 */
        *st(x, 1) = either(*st(x, 0), *st(x, 1));
        pop(x, 1);
    } else if (code == 0xF2 || code == 0xF4 || code == 0xFB) { /* FPTAN, FXTRACT, FSINCOS */
        push(x, *st(x, 0));
        x->status = 0;
    } else if (code == 0xF6 || code == 0xF7) { /* FDECSTP, FINCSTP */
        x->top = (uint8_t)(x->top + (code == 0xF7 ? 1 : -1));
    } else {
        x->status = 0;
    }
}

static void with_registers(preview *p, unsigned opcode, uint8_t code)
{
    x87_origins *x = &p->state.x87;
    const unsigned field = code >> 3 & 7;
    cpu_origin *other = st(x, code & 7);
    const cpu_origin top = *st(x, 0);
    if ((opcode == 6 && code == 0xD9) || (opcode == 2 && code == 0xE9)) { /* FCOMPP, FUCOMPP */
        x->status = either(top, *other);
        pop(x, 2);
    } else if (opcode % 2 == 0) {
        calculate(x, field, opcode < 4 ? st(x, 0) : other, *other);
        pop(x, opcode == 6);
    } else if (opcode == 1 && field == 0) { /* FLD */
        push(x, *other);
    } else if (field == 1) { /* FXCH */
        *st(x, 0) = *other;
        *other = top;
    } else if (opcode == 1) {
        with_top(x, code);
    } else if (opcode == 5 && (field == 2 || field == 3)) { /* FST, FSTP */
        *other = top;
        pop(x, field == 3);
    } else if (opcode == 5 && field >= 4) { /* FUCOM, FUCOMP */
        calculate(x, field - 2, other, *other);
    } else if (opcode == 7 && code == 0xE0) { /* FSTSW AX */
        preview_set(p, SLOT_AX, 2, status_word(x));
    } else if (opcode == 3 && code == 0xE3) { /* FINIT */
        *x = (x87_origins){0};
    }
}

void preview_x87(preview *p, const action *a, pointer at)
{
    if (a->source.form == PLACE_MEMORY)
        with_memory(p, a, at);
    else
        with_registers(p, a->constant >> 8, (uint8_t)a->constant);
}
