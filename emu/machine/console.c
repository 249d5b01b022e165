/* The guest's standard streams. */
#include <string.h>

#include "machine/internal.h"

#define KEPT_OUTPUT (16U << 20)

void console_start(emu16 *m, const emu16_console *console)
{
    m->console = *console;
    for (size_t i = 0; i < COUNT_OF(m->output); i++)
        m->output[i] = cpu_reserve(m->cpu, KEPT_OUTPUT + 1);
}

void machine_set_flusher(emu16 *m, emu16_status (*flush)(void *context), void *context)
{
    m->flush = flush;
    m->flush_context = context;
}

void machine_flush(emu16 *m)
{
    const emu16_status status = m->flush != NULL ? m->flush(m->flush_context) : EMU16_OK;
    if (status != EMU16_OK) {
        m->flush_failure = status;
        cpu_request_stop(m->cpu);
    }
}

void machine_console_write(emu16 *m, int stream, const char *bytes, size_t size)
{
    if (m->console.write != NULL) {
        m->console.write(m->console.context, stream, bytes, size);
        return;
    }
    uint32_t *used = &edit_state(m)->output_size[stream == 2];
    const uint32_t kept = size < KEPT_OUTPUT - *used ? (uint32_t)size : KEPT_OUTPUT - *used;
    memcpy(cpu_poke(m->cpu, m->output[stream == 2] + *used, kept), bytes, kept);
    *used += kept;
}

size_t machine_console_read(emu16 *m, char *bytes, size_t size)
{
    machine_flush(m);
    return m->console.read != NULL ? m->console.read(m->console.context, bytes, size) : 0;
}

const char *emu16_output(emu16 *m, int stream)
{
    return cpu_peek(m->cpu, m->output[stream == 2]);
}
