/* Find first and find next. */
#ifndef EMU16_DOS_SEARCH_H
#define EMU16_DOS_SEARCH_H

#include "os/services/paths.h"

/* What the guest keeps between calls, as laid out in the transfer area. */
typedef struct search_key {
    uint8_t drive;
    char mask[MASK_SIZE];
    uint8_t attributes;
    uint8_t slot;
    uint8_t serial[4];
    uint8_t unused[3];
} search_key;

dos_error search_first(dos_services *dos, const dos_path *path, uint8_t attributes, search_key *key,
                       host_entry *entry);
dos_error search_next(dos_services *dos, const search_key *key, host_entry *entry);

#endif
