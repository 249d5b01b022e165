/* The built-in heaps, for emu16_create's `heap` option. */
#ifndef EMU16_HEAPS_H
#define EMU16_HEAPS_H

#include "machine/machine.h"
#include "replay/driver.h"

#define HEAP(driver) extern const heap_driver driver;
#include "replay/heap_list.h"
#undef HEAP

/* From index 0; NULL after the last. */
const heap_driver *heap_driver_at(size_t index);

/* NULL, with the nearest name suggested in `error`, if there is no such heap. */
const heap_driver *heap_find(const char *name, emu16_error *error);

/* Settles `options->target` and `options->model` for `options->heap`, and finds its image. */
emu16_status heap_choose_image(emu16_options *options, machine_program *image, emu16_error *error);

/* Readies the heap once its image has run to main. */
emu16_status heap_prepare(emu16 *m, const char *heap);

#endif
