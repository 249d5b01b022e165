/* The latest system calls, and a count of all of them by name. */
#include <string.h>

#include "base/text.h"
#include "machine/internal.h"

#define NAME_SLOTS 1024U
#define NAME_SIZE sizeof((emu16_service_call *)NULL)->name

typedef struct name_count {
    char name[NAME_SIZE];
    uint64_t count;
    uint64_t era; /* a count from an earlier one is 0 */
} name_count;

typedef struct service_log {
    uint64_t total;
    uint64_t era;
    name_count names[NAME_SLOTS];
    emu16_service_call calls[EMU16_SERVICE_LOG_SIZE];
} service_log;

void service_log_start(emu16 *m)
{
    m->service_log = machine_reserve(m, sizeof(service_log));
}

/* The name's slot or a free one; NULL if other names fill the table. */
static const name_count *slot_for(const service_log *log, const char *name)
{
    const uint32_t hash = text_hash(name, NAME_SIZE);
    for (uint32_t i = 0; i < NAME_SLOTS; i++) {
        const name_count *slot = &log->names[(hash + i) % NAME_SLOTS];
        if (slot->name[0] == '\0' || strncmp(slot->name, name, NAME_SIZE) == 0)
            return slot;
    }
    return NULL;
}

void machine_log_service(emu16 *m, const emu16_service_call *call)
{
    const service_log *log = m->service_log;
    const name_count *slot = slot_for(log, call->name);
    if (slot != NULL) {
        name_count *counted = MACHINE_EDIT(m, slot);
        memcpy(counted->name, call->name, NAME_SIZE);
        counted->count = counted->era == log->era ? counted->count + 1 : 1;
        counted->era = log->era;
    }
    memcpy(MACHINE_EDIT(m, &log->calls[log->total % EMU16_SERVICE_LOG_SIZE]), call, sizeof *call);
    ++*(uint64_t *)MACHINE_EDIT(m, &log->total);
    NOTIFY(m, service, observer->context, call)
}

uint64_t emu16_service_count(emu16 *m, const char *name)
{
    const service_log *log = m->service_log;
    if (name == NULL)
        return log->total;
    const name_count *slot = slot_for(log, name);
    return slot != NULL && slot->era == log->era ? slot->count : 0;
}

const emu16_service_call *emu16_service_at(emu16 *m, uint64_t index)
{
    const service_log *log = m->service_log;
    if (index >= log->total || log->total - index > EMU16_SERVICE_LOG_SIZE)
        return NULL;
    return &log->calls[index % EMU16_SERVICE_LOG_SIZE];
}

void emu16_clear_service_log(emu16 *m)
{
    service_log *log = machine_edit(m, m->service_log, offsetof(service_log, names));
    log->total = 0;
    log->era++;
}
