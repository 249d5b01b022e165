#include "os/host/journal.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

static uint64_t add_text(uint64_t hash, const char *text)
{
    return text == NULL ? hash : hash_add(hash, text, strlen(text) + 1);
}

static uint64_t hash_of(const host_request *request)
{
    uint64_t hash = hash_mix(hash_mix(HASH_START, request->action), request->size);
    hash =
        hash_mix(hash_mix(hash, request->value), request->file == NULL ? 0 : request->file->serial);
    hash = add_text(hash, request->file == NULL ? request->path : request->file->path);
    hash = add_text(add_text(hash, request->other), request->spelling);
    hash = hash_add(hash, request->mask, request->mask == NULL ? 0 : MASK_SIZE);
    return hash_add(hash, request->bytes, request->bytes == NULL ? 0 : request->size);
}

void journal_clear(journal *log)
{
    free(log->records.items);
    free(log->data.items);
    *log = (journal){0};
}

journal_answer journal_replay(journal *log, uint64_t number, const host_request *request,
                              host_reply *reply)
{
    if (number < log->first && log->has_forgotten)
        return JOURNAL_FORGOTTEN;
    if (number < log->first || number - log->first > log->records.count) {
        journal_clear(log);
        log->first = number;
    }
    const size_t index = number - log->first;
    if (index == log->records.count)
        return JOURNAL_NEW;

    const journal_record *record = &log->records.items[index];
    if (record->request != hash_of(request)) {
        if (log->is_strict)
            return JOURNAL_STRAYED;
        log->records.count = index;
        log->data.count = record->data;
        return JOURNAL_NEW;
    }
    *reply = record->reply;
    if (request->buffer != NULL && reply->size > 0)
        memcpy(request->buffer, log->data.items + record->data, reply->size);
    return JOURNAL_REPLAYED;
}

static size_t bytes_before(const journal *log, size_t index)
{
    return index * sizeof(journal_record) + log->records.items[index].data;
}

static void forget_older_half(journal *log)
{
    size_t dropped = 0;
    while (dropped + 1 < log->records.count && bytes_before(log, dropped) < JOURNAL_LIMIT / 2)
        dropped++;
    const size_t dropped_data = log->records.items[dropped].data;
    log->records.count -= dropped;
    log->data.count -= dropped_data;
    memmove(log->records.items, log->records.items + dropped,
            log->records.count * sizeof(journal_record));
    if (dropped_data > 0)
        memmove(log->data.items, log->data.items + dropped_data, log->data.count);
    for (size_t i = 0; i < log->records.count; i++)
        log->records.items[i].data -= dropped_data;
    log->first += dropped;
    log->has_forgotten = true;
}

bool journal_append(journal *log, const host_request *request, const host_reply *reply)
{
    const size_t size = request->buffer == NULL ? 0 : reply->size;
    const size_t count = log->records.count;
    if (count > 0 && (count + 1) * sizeof(journal_record) + log->data.count + size > JOURNAL_LIMIT)
        forget_older_half(log);
    const journal_record record = {hash_of(request), log->data.count, *reply};
    if (!ARRAY_RESERVE(&log->data, log->data.count + size) || !ARRAY_PUSH(&log->records, record))
        return false;
    if (size > 0)
        memcpy(log->data.items + log->data.count, request->buffer, size);
    log->data.count += size;
    return true;
}
