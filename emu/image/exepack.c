/*
 * The packed image is followed by a header, the code that unpacks it, and the relocations. Its
 * runs are read from the end backwards, and what comes before the last one is as it was.
 */
#include "image/exepack.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "image/mz.h"

#define RELOCATION_TABLE 0x1CU
#define RELOCATION_GROUPS 16U
/* A stub of another size may do more than unpack, so it is left to run. */
#define LEAST_STUB_SIZE 250U
#define MOST_STUB_SIZE 300U

/* Offsets in EXEPACK's header. With the stub and the relocations, it makes up the block. */
enum {
    REAL_ENTRY = 0,
    BLOCK_SIZE = 6,
    REAL_SP = 8,
    REAL_SS = 10,
    UNPACKED_PARAGRAPHS = 12,
    SKIPPED_PARAGRAPHS = 14, /* plus one; only in the longer header */
    SHORT_HEADER_SIZE = 16,
    LONG_HEADER_SIZE = 18
};

enum {
    RUN_IS_LAST = 1,
    RUN_FILL = 0xB0,
    RUN_COPY = 0xB2,
    PADDING = 0xFF
};

/* Each 64 KiB has a count and that many offsets. Writes them to `table` if it is not NULL. */
static bool read_relocations(const uint8_t *at, const uint8_t *end, uint8_t *table)
{
    for (uint32_t group = 0; group < RELOCATION_GROUPS; group++) {
        if (end - at < 2 || load16(at) > (end - at - 2) / 2)
            return false;
        const uint32_t count = load16(at);
        at += 2;
        for (uint32_t i = 0; table != NULL && i < count; i++, table += 4) {
            /* Normalised, so that a word at offset FFFFh does not wrap. */
            const uint32_t site = group << 16 | load16(at + (size_t)2 * i);
            store32(table, emu16_make_far((uint16_t)(site >> 4), site & 0xF));
        }
        at += (size_t)2 * count;
    }
    return at == end;
}

/* Only the stub knows where the relocations start, but they must end where the block does. */
static const uint8_t *find_relocations(const uint8_t *stub, const uint8_t *end)
{
    const uint8_t *found = NULL;
    for (uint32_t size = LEAST_STUB_SIZE; size <= MOST_STUB_SIZE && size < end - stub; size++) {
        if (read_relocations(stub + size, end, NULL)) {
            if (found != NULL)
                return NULL;
            found = stub + size;
        }
    }
    return found;
}

/* In place, from the `from` bytes at `image` to `to` bytes. False if a run is malformed. */
static bool expand(uint8_t *image, uint32_t from, uint32_t to)
{
    for (unsigned i = 0; i < 16 && from > 0 && image[from - 1] == PADDING; i++)
        from--;
    for (uint8_t command = 0; !(command & RUN_IS_LAST);) {
        if (from < 3)
            return false;
        command = image[from - 1];
        const uint32_t length = load16(image + from - 3);
        const bool is_fill = (command & ~RUN_IS_LAST) == RUN_FILL;
        const uint32_t taken = is_fill ? 1 : length;
        from -= 3;
        if ((!is_fill && (command & ~RUN_IS_LAST) != RUN_COPY) || taken > from || length > to)
            return false;
        from -= taken;
        to -= length;
        if (is_fill)
            memset(image + to, image[from], length);
        else
            memmove(image + to, image + from, length);
    }
    return true;
}

static void write_header(uint8_t *file, uint32_t header_size, uint32_t file_size,
                         const mz_image *packed, const uint8_t *block)
{
    const uint32_t pages = (file_size + MZ_PAGE_SIZE - 1) / MZ_PAGE_SIZE;
    const uint32_t paragraphs = (pages * MZ_PAGE_SIZE - header_size) / 16;
    const uint32_t most = packed->paragraphs + packed->max_extra;
    store16(file, load16("MZ"));
    store16(file + MZ_LAST_PAGE, file_size % MZ_PAGE_SIZE);
    store16(file + MZ_PAGES, (uint16_t)pages);
    store16(file + MZ_HEADER_PARAGRAPHS, (uint16_t)(header_size / 16));
    store16(
        file + MZ_MIN_EXTRA,
        (uint16_t)smaller(UINT16_MAX, excess(packed->paragraphs + packed->min_extra, paragraphs)));
    store16(file + MZ_MAX_EXTRA,
            (uint16_t)larger(1, smaller(UINT16_MAX, excess(most, paragraphs))));
    store16(file + MZ_SS, load16(block + REAL_SS));
    store16(file + MZ_SP, load16(block + REAL_SP));
    store32(file + MZ_ENTRY, load32(block + REAL_ENTRY));
    store16(file + MZ_RELOCATIONS, RELOCATION_TABLE);
}

uint8_t *exepack_unpack(const uint8_t *bytes, size_t *size)
{
    mz_image packed;
    if (!mz_try_read(bytes, *size, &packed) || packed.relocation_count != 0 ||
        packed.max_extra == 0)
        return NULL;
    const uint32_t start = emu16_segment_of(packed.entry) * 16U;
    const uint32_t stub = emu16_offset_of(packed.entry);
    if ((stub != SHORT_HEADER_SIZE && stub != LONG_HEADER_SIZE) || start + stub > packed.size)
        return NULL;
    const uint8_t *block = packed.bytes + start;
    const uint32_t block_size = load16(block + BLOCK_SIZE);
    if (memcmp(block + stub - 2, "RB", 2) != 0 || block_size < stub ||
        start + block_size > packed.size)
        return NULL;
    const uint8_t *relocations = find_relocations(block + stub, block + block_size);
    const uint32_t skipped =
        stub == LONG_HEADER_SIZE ? (load16(block + SKIPPED_PARAGRAPHS) - 1U) * 16 : 0;
    const uint32_t unpacked_end = load16(block + UNPACKED_PARAGRAPHS) * 16U;
    if (relocations == NULL || skipped > start || skipped >= unpacked_end)
        return NULL;

    const uint32_t count = (uint32_t)(block + block_size - relocations) / 2 - RELOCATION_GROUPS;
    const uint32_t header_size = (RELOCATION_TABLE + 4 * count + 15) / 16 * 16;
    const uint32_t file_size = header_size + unpacked_end - skipped;
    /* Overlays and debug information follow the image. */
    const size_t tail_size = *size > mz_stated_size(bytes) ? *size - mz_stated_size(bytes) : 0;
    uint8_t *file = calloc(larger(file_size, header_size + start) + tail_size, 1);
    if (file == NULL)
        return NULL;
    memcpy(file + header_size, packed.bytes, start - skipped);
    if (!expand(file + header_size, start - skipped, unpacked_end - skipped)) {
        free(file);
        return NULL;
    }
    write_header(file, header_size, file_size, &packed, block);
    store16(file + MZ_RELOCATION_COUNT, (uint16_t)count);
    read_relocations(relocations, block + block_size, file + RELOCATION_TABLE);
    memcpy(file + file_size, bytes + *size - tail_size, tail_size);
    *size = file_size + tail_size;
    return file;
}
