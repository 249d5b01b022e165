/* Assembly: the only code that knows every system and every heap. */
#ifndef EMU16_CREATE_H
#define EMU16_CREATE_H

#include "alloc/allocator.h"
#include "replay/driver.h"

/* NULL-ended. */
extern const heap_kind *const known_heaps[];

/* A program that is built into the library, so that a replay needs no files. */
typedef struct built_in_image {
    const char *name; /* such as "fast-dos-l.exe"; NULL after the last */
    const uint8_t *start, *end;
    const uint8_t *symbols, *symbols_end;
} built_in_image;

extern const built_in_image built_in_images[];

/* NULL, with the nearest name suggested in `error`, if there is no such heap. */
const heap_driver *heaps_find(const char *name, emu16_error *error);

/* Settles `options->target` and `options->model` for the heap, and finds its program. */
emu16_status heaps_choose_image(const heap_driver *driver, emu16_options *options,
                                machine_program *image, emu16_error *error);

#endif
