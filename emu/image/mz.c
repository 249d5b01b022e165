#include "image/mz.h"

#include <string.h>

#include "base/bytes.h"
#include "base/error.h"

bool mz_has_signature(const uint8_t *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "MZ", 2) == 0 || memcmp(bytes, "ZM", 2) == 0);
}

bool mz_is_exe(const uint8_t *bytes, size_t size)
{
    return size >= MZ_HEADER_SIZE && mz_has_signature(bytes, size);
}

uint32_t mz_stated_size(const uint8_t *bytes)
{
    const uint32_t pages = load16(bytes + MZ_PAGES);
    const uint32_t last = load16(bytes + MZ_LAST_PAGE) % MZ_PAGE_SIZE;
    return pages == 0 || last == 0 ? pages * MZ_PAGE_SIZE : (pages - 1) * MZ_PAGE_SIZE + last;
}

emu16_status mz_read(const char *name, const uint8_t *bytes, size_t size, mz_image *image,
                     emu16_error *error)
{
    const uint32_t start = load16(bytes + MZ_HEADER_PARAGRAPHS) * 16U;
    const uint32_t end = load16(bytes + MZ_PAGES) * MZ_PAGE_SIZE;
    const uint32_t table = load16(bytes + MZ_RELOCATIONS);
    const uint16_t count = load16(bytes + MZ_RELOCATION_COUNT);
    if (start >= end)
        return error_set(error, EMU16_BAD_FILE,
                         "%s is a damaged DOS program: its header leaves no room for any code",
                         name);
    if (size + MZ_PAGE_SIZE <= end || size < start)
        return error_set(error, EMU16_BAD_FILE,
                         "%s is a truncated DOS program: it has %zu of its %u bytes", name, size,
                         mz_stated_size(bytes));
    if (count > 0 && table + count * 4U > size)
        return error_set(error, EMU16_BAD_FILE,
                         "%s is a damaged DOS program: its relocations run past its end", name);
    *image = (mz_image){.bytes = bytes + start,
                        .size = (size < end ? (uint32_t)size : end) - start,
                        .paragraphs = (end - start) / 16,
                        .min_extra = load16(bytes + MZ_MIN_EXTRA),
                        .max_extra = load16(bytes + MZ_MAX_EXTRA),
                        .entry = load32(bytes + MZ_ENTRY),
                        .stack = emu16_make_far(load16(bytes + MZ_SS), load16(bytes + MZ_SP)),
                        .relocations = count > 0 ? bytes + table : NULL,
                        .relocation_count = count};
    return EMU16_OK;
}

bool mz_try_read(const void *bytes, size_t size, mz_image *image)
{
    return mz_is_exe(bytes, size) && mz_read("", bytes, size, image, NULL) == EMU16_OK;
}

emu16_far mz_relocation(const mz_image *image, uint16_t index)
{
    return load32(image->relocations + (size_t)index * 4);
}
