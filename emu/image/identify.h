/* Telling what kind of file a program is. */
#ifndef EMU16_IDENTIFY_H
#define EMU16_IDENTIFY_H

#include "emu16/base.h"

typedef enum image_kind {
    IMAGE_COM,
    IMAGE_MZ,
    IMAGE_BATCH,
    IMAGE_DUAL, /* an NE file whose MZ part is a whole program too */
    IMAGE_NE    /* its header is at the offset that the double word at 3Ch gives */
} image_kind;

/*
 * Anything that cannot run gives EMU16_BAD_FILE, with a sentence that starts with `name` and says
 * what the file is. Of an NE file only the first 40h bytes of its header are checked.
 */
emu16_status image_identify(const char *name, const uint8_t *bytes, size_t size, image_kind *kind,
                            emu16_error *error);

/* A batch file is known by its name alone, unless it is an EXE file. */
bool image_is_batch(const char *name, const uint8_t *bytes, size_t size);

/* Gives EMU16_BAD_FILE for a program that needs a DOS extender, and EMU16_OK for any other file. */
emu16_status image_refuse_extended(const char *name, const uint8_t *bytes, size_t size,
                                   emu16_error *error);

#endif
