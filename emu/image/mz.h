/* The MZ executable format, read as MS-DOS reads it. */
#ifndef EMU16_MZ_H
#define EMU16_MZ_H

#include "emu16/base.h"

#define MZ_PAGE_SIZE 512U

/* Where a COM file is loaded and starts. */
#define COM_START 0x100U
/* A COM file this large leaves no room for its PSP. */
#define COM_SIZE_LIMIT 0xFF00U

/* Offsets in the header. */
enum {
    MZ_LAST_PAGE = 0x02,
    MZ_PAGES = 0x04,
    MZ_RELOCATION_COUNT = 0x06,
    MZ_HEADER_PARAGRAPHS = 0x08,
    MZ_MIN_EXTRA = 0x0A,
    MZ_MAX_EXTRA = 0x0C,
    MZ_SS = 0x0E,
    MZ_SP = 0x10,
    MZ_ENTRY = 0x14,
    MZ_RELOCATIONS = 0x18,
    MZ_HEADER_SIZE = 0x1A,
    MZ_NEW_HEADER = 0x3C,
    MZ_EXTENDED_SIZE = 0x40
};

/* The pointers lead into the caller's bytes. */
typedef struct mz_image {
    const uint8_t *bytes;
    uint32_t size;       /* of what the file has of the image */
    uint32_t paragraphs; /* that the image takes: whole pages, less the header */
    uint16_t min_extra, max_extra;
    emu16_far entry, stack; /* relative to the image */
    const uint8_t *relocations;
    uint16_t relocation_count;
} mz_image;

bool mz_has_signature(const uint8_t *bytes, size_t size);

/* False for what DOS takes as a COM file. */
bool mz_is_exe(const uint8_t *bytes, size_t size);

/* The file size that the header of an EXE states. */
uint32_t mz_stated_size(const uint8_t *bytes);

/* For an EXE. EMU16_BAD_FILE if DOS would refuse it. */
emu16_status mz_read(const char *name, const uint8_t *bytes, size_t size, mz_image *image,
                     emu16_error *error);

/* For any file. False unless it is an EXE that DOS would load. */
bool mz_try_read(const void *bytes, size_t size, mz_image *image);

/* The word to relocate, relative to the image. */
emu16_far mz_relocation(const mz_image *image, uint16_t index);

#endif
