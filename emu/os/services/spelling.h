/*
 * Which host file a name means, given that the host has long names and names that differ in case.
 *
 * A name owns the host file that it spells. If there is none, it borrows the file that DOS would
 * take for the same one. A borrowed file may be read, but nothing may change it.
 */
#ifndef EMU16_DOS_SPELLING_H
#define EMU16_DOS_SPELLING_H

#include "os/services/paths.h"

/* Adds a name without wildcards to the path. False if it is illegal or the path is too long. */
bool spelling_append(dos_services *dos, const char *name, dos_path *path);

/* Where the last name of `path` puts a file of its own. It fails only if the folder is borrowed. */
dos_error spelling_own_path(const dos_path *path, dos_path *own);

/* Call once `path` has been created, so that the rest of the run can change it by its cut name. */
void spelling_note_created(dos_services *dos, const dos_path *path);

/* Whether the cut name of an entry of `folder` owns it, since this run gave it its long name. */
bool spelling_owns_cut_name(dos_services *dos, const char *folder, const host_entry *entry);

/* An FCB has no room for a long name, so DOS remembers the `text` that it parsed into `mask`. */
void spelling_note_parsed(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                          const char *text, size_t length);

/* The name that the mask in an FCB stands for. */
void spelling_of_mask(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                      char name[SPELLING_SIZE]);

#endif
