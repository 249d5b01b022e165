/* The replies to past requests, numbered in order, for runs that repeat from a snapshot. */
#ifndef EMU16_DOS_JOURNAL_H
#define EMU16_DOS_JOURNAL_H

#include "base/array.h"
#include "os/host/host.h"

/* Past this many bytes the older half is forgotten. */
#define JOURNAL_LIMIT ((size_t)256 << 20)

typedef struct journal_record {
    uint64_t request; /* a hash */
    size_t data;      /* where the bytes that it read start */
    host_reply reply;
} journal_record;

/* Start from {0}. */
typedef struct journal {
    ARRAY(journal_record) records;
    ARRAY(uint8_t) data;
    uint64_t first; /* the number of the first record */
    bool has_forgotten;
    bool is_strict; /* a request that differs from the recorded one changes nothing */
} journal;

typedef enum journal_answer {
    JOURNAL_REPLAYED,
    JOURNAL_NEW,     /* past the end, or the run has taken another way and the rest is dropped */
    JOURNAL_STRAYED, /* another way, in a strict journal */
    JOURNAL_FORGOTTEN
} journal_answer;

journal_answer journal_replay(journal *log, uint64_t number, const host_request *request,
                              host_reply *reply);

/* After JOURNAL_NEW. False if the host is out of memory. */
bool journal_append(journal *log, const host_request *request, const host_reply *reply);

void journal_clear(journal *log);

#endif
