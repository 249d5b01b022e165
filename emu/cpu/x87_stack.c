/* The x87's register stack, for the host to take a result from or to leave one on. */
#include <string.h>

#include "cpu/internal.h"

#define REGISTER_SIZE 10U
#define TOP_SHIFT 11
#define TAG_EMPTY 3U

uint8_t cpu_x87_top(const cpu *c)
{
    return c->x87.state.image.environment.status >> TOP_SHIFT & 7;
}

static void set_top(cpu *c, unsigned top)
{
    uint32_t *status = &c->x87.state.image.environment.status;
    *status = (*status & ~(7U << TOP_SHIFT)) | (top & 7) << TOP_SHIFT;
}

/* The image has the registers from ST(0) on, but their tags by number. */
void cpu_x87_push(cpu *c, double value)
{
    x87_image *image = &c->x87.state.image;
    const long double extended = value;
    memmove(image->registers + REGISTER_SIZE, image->registers, X87_REGISTERS_SIZE - REGISTER_SIZE);
    memcpy(image->registers, &extended, REGISTER_SIZE);
    set_top(c, cpu_x87_top(c) - 1U);
    image->environment.tags &= ~(TAG_EMPTY << 2 * cpu_x87_top(c));
}

long double cpu_x87_pop(cpu *c)
{
    x87_image *image = &c->x87.state.image;
    long double value = 0;
    memcpy(&value, image->registers, REGISTER_SIZE);
    memmove(image->registers, image->registers + REGISTER_SIZE, X87_REGISTERS_SIZE - REGISTER_SIZE);
    image->environment.tags |= TAG_EMPTY << 2 * cpu_x87_top(c);
    set_top(c, cpu_x87_top(c) + 1U);
    return value;
}
