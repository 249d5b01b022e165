/* Finding the sites that hold more after every round of a command. */
#ifndef EMU16_DRIVE_GROWTH_H
#define EMU16_DRIVE_GROWTH_H

#include "alloc/regions.h"
#include "emu16/drive.h"

typedef struct site_tally {
    uint64_t key;
    const char *what;
    uint32_t stack;
    uint32_t serial; /* of what `stack` is from, if that was made after the first round */
    uint32_t count, bytes, old_count, old_bytes;
    unsigned rises; /* the rounds in a row, up to the latest, after which it held more */
} site_tally;

typedef struct watched_object {
    uint32_t serial; /* from 1, in the order of creation; 0 if there is no such object */
    uint32_t stack;
    emu16_object_kind kind;
} watched_object;

/* Start from zeros, with the tracker. */
typedef struct growth_watch {
    tracker *blocks;
    emu16_observer observer;
    ARRAY(site_tally) sites;
    number_map known_sites;
    watched_object *objects; /* by id: those made since the reset */
    uint32_t object_serial;
    unsigned measures;
    uint32_t first_round_block, first_round_object; /* the latest serials when that round ended */
    bool has_failed;                                /* the host ran out of memory */
} growth_watch;

emu16_status growth_start(growth_watch *watch);
void growth_end(growth_watch *watch);

/* Forgets all rounds. Call it after a restore. */
void growth_reset(growth_watch *watch);

/* Ends a round, and returns the most rises that any site has had. It walks all blocks. */
unsigned growth_measure(growth_watch *watch);

void growth_describe(const growth_watch *watch, const site_tally *site, emu16_growth *growth);

#endif
