#include "image/identify.h"

#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "image/mz.h"
#include "image/ne.h"

#define MAGIC_SIZE 4U
#define LARGEST_LOADER 0x10000U /* of a DOS extender */
#define LARGEST_STUB 0x400U     /* of the code that only prints a message */
#define OMF_OBJECT_HEADER 0x80
#define OMF_LIBRARY_HEADER 0xF0

static emu16_status refuse(const char *name, const char *what, emu16_error *error)
{
    return error_set(error, EMU16_BAD_FILE, "%s is %s, not a 16-bit DOS or Windows program", name,
                     what);
}

static bool starts_with(const uint8_t *bytes, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot != NULL && strcasecmp(dot + 1, extension) == 0;
}

/* A COM file can be all printable, but then it has no lines. */
static bool is_text(const char *name, const uint8_t *bytes, size_t size)
{
    size_t high = 0;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == 0 || (bytes[i] < ' ' && strchr("\t\n\f\r\x1A\x1B", bytes[i]) == NULL))
            return false;
        high += bytes[i] >= 0x80;
    }
    if (has_extension(name, "com"))
        return high == 0 && memchr(bytes, '\n', size) != NULL;
    return high <= size / 4;
}

/* NULL if it may be a COM file, which has no signature. */
static const char *other_format(const char *name, const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *magic, *what;
    } formats[] = {{"\177ELF", "an ELF file"},
                   {"PK\3\4", "a ZIP archive"},
                   {"\x1F\x8B\x08", "a gzip archive"},
                   {"!<arch>\n", "a static library"},
                   {"SZDD\x88", "a compressed Microsoft set-up file"},
                   {"KWAJ\x88", "a compressed Microsoft set-up file"},
                   {"\xCF\xFA\xED\xFE", "a Mach-O file"},
                   {"\xEF\xBB\xBF", "a text file"},
                   {"\xFF\xFE", "a text file"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(bytes, size, formats[i].magic))
            return formats[i].what;
    if (is_text(name, bytes, size))
        return "a text file";
    if (bytes[0] == OMF_OBJECT_HEADER && (has_extension(name, "obj") || has_extension(name, "o")))
        return "an object file that has yet to be linked";
    if (bytes[0] == OMF_LIBRARY_HEADER && has_extension(name, "lib"))
        return "a static library";
    if (size >= COM_SIZE_LIMIT)
        return "a file with no MZ header that is too large for a COM file";
    return NULL;
}

/* `ne` runs from a whole NE header to the end of the file. */
static bool imports(const uint8_t *ne, size_t size, const char *module)
{
    const size_t length = strlen(module);
    for (size_t i = 0; i < load16(ne + NE_AT_MODULE_COUNT); i++) {
        const size_t reference = load16(ne + NE_AT_MODULE_TABLE) + 2 * i;
        if (reference + 2 > size)
            return false;
        const size_t at = (size_t)load16(ne + NE_AT_IMPORTED_NAMES) + load16(ne + reference);
        if (at + length < size && ne[at] == length &&
            strncasecmp((const char *)ne + at + 1, module, length) == 0)
            return true;
    }
    return false;
}

/* Whether the MZ part of an OS/2 file does more than say which system the file needs. */
static bool has_bound_program(const uint8_t *bytes, uint32_t header)
{
    const uint32_t start = load16(bytes + MZ_HEADER_PARAGRAPHS) * 16U;
    if (start >= header)
        return false;
    const uint8_t *code = bytes + start;
    const size_t size = header - start;
    return size > LARGEST_STUB ||
           (memmem(code, size, "\xCD\x21", 2) != NULL && memmem(code, size, "DOS", 3) == NULL &&
            memmem(code, size, "OS/2", 4) == NULL);
}

/* The same for Windows, where a stub may be long if it starts Windows, but then names it. */
static bool has_dual_program(const uint8_t *bytes, uint32_t header)
{
    const uint32_t start = load16(bytes + MZ_HEADER_PARAGRAPHS) * 16U;
    if (start >= header || header - start <= LARGEST_STUB)
        return false;
    for (uint32_t at = start; at + strlen("windows") <= header; at++)
        if (strncasecmp((const char *)bytes + at, "windows", strlen("windows")) == 0 ||
            strncasecmp((const char *)bytes + at, "win.com", strlen("win.com")) == 0)
            return false;
    return true;
}

static emu16_status identify_ne(const char *name, const uint8_t *bytes, size_t size,
                                uint32_t header, image_kind *kind, emu16_error *error)
{
    if (size - header < NE_HEADER_SIZE)
        return error_set(error, EMU16_BAD_FILE,
                         "%s is a truncated NE file: it ends within its header", name);
    const uint8_t *ne = bytes + header;
    const uint8_t system = ne[NE_AT_TARGET_SYSTEM];
    const bool calls_kernel = imports(ne, size - header, "KERNEL");
    /* Early linkers state no system for OS/2 either, so the imports decide. */
    const bool is_for_os2 =
        system == NE_SYSTEM_OS2 ||
        (system == NE_SYSTEM_UNSTATED && !calls_kernel && imports(ne, size - header, "DOSCALLS"));
    if (is_for_os2 && !has_bound_program(bytes, header))
        return refuse(name, "an OS/2 NE file", error);
    /* A "bound" program's DOS part runs the rest. Borland's extender uses the mark of OS/2 too. */
    if (is_for_os2 && !calls_kernel)
        return EMU16_OK;
    if (system != NE_SYSTEM_UNSTATED && system != NE_SYSTEM_WINDOWS &&
        system != NE_SYSTEM_WINDOWS_386)
        return refuse(name, "an NE file for a DOS extender", error);
    const bool is_library = (load16(ne + NE_AT_FLAGS) & NE_LIBRARY) != 0;
    *kind = !is_library && has_dual_program(bytes, header) ? IMAGE_DUAL : IMAGE_NE;
    return EMU16_OK;
}

/* Leaves `*kind` as it is unless the MZ part is only a stub. */
static emu16_status identify_new_header(const char *name, const uint8_t *bytes, size_t size,
                                        image_kind *kind, emu16_error *error)
{
    const uint32_t header = load32(bytes + MZ_NEW_HEADER);
    if (header <= size - 4 && memcmp(bytes + header, "PE\0", 4) == 0)
        return refuse(name, "a PE file for 32-bit or 64-bit Windows", error);
    if (load16(bytes + MZ_RELOCATIONS) < MZ_EXTENDED_SIZE || header < MZ_EXTENDED_SIZE)
        return EMU16_OK;
    if (header > size - 2) {
        /* A plain MZ file may hold anything there, so only a likely offset counts. */
        if (header > mz_stated_size(bytes) + MZ_PAGE_SIZE)
            return EMU16_OK;
        return error_set(error, EMU16_BAD_FILE,
                         "%s is truncated: it ends before its Windows or OS/2 header", name);
    }
    if (memcmp(bytes + header, "NE", 2) == 0)
        return identify_ne(name, bytes, size, header, kind, error);
    return EMU16_OK;
}

/* The name of the 32-bit format that an extender's stub is to load, or NULL. */
static const char *extended_format(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *magic, *what;
    } formats[] = {{"LE\0\0", "an LE file"},        {"LX\0\0", "an LX file"},
                   {"\x4C\x01\3\0", "a COFF file"}, {"P3\1\0", "a Phar Lap file"},
                   {"P3\2\0", "a Phar Lap file"},   {"PMW1", "a PMODE/W file"},
                   {"Adam", "a DOS32 file"}};
    const bool has_new_header =
        size >= MZ_EXTENDED_SIZE && load16(bytes + MZ_RELOCATIONS) >= MZ_EXTENDED_SIZE;
    const size_t places[] = {has_new_header ? load32(bytes + MZ_NEW_HEADER) : 0,
                             mz_stated_size(bytes)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        for (size_t j = 0; j < COUNT_OF(formats); j++)
            if (places[i] >= MZ_EXTENDED_SIZE && places[i] + MAGIC_SIZE <= size &&
                memcmp(bytes + places[i], formats[j].magic, MAGIC_SIZE) == 0)
                return formats[j].what;
    return NULL;
}

/* Other extenders have no signature. Their loaders are small, and say what they need. */
static bool has_extenders_loader(const uint8_t *bytes, size_t size)
{
    const size_t loader = mz_stated_size(bytes);
    return loader < LARGEST_LOADER && loader < size / 2 &&
           memmem(bytes, loader, "DPMI", 4) != NULL &&
           (memmem(bytes, loader, "32 bit", 6) != NULL ||
            memmem(bytes, loader, "32-bit", 6) != NULL);
}

emu16_status image_refuse_extended(const char *name, const uint8_t *bytes, size_t size,
                                   emu16_error *error)
{
    if (!mz_is_exe(bytes, size))
        return EMU16_OK;
    const char *what = extended_format(bytes, size);
    if (what == NULL && has_extenders_loader(bytes, size))
        what = "a protected-mode program";
    if (what == NULL)
        return EMU16_OK;
    return error_set(
        error, EMU16_BAD_FILE,
        "%s is %s, which needs a 32-bit DOS extender or system; emu16 runs only 16-bit programs",
        name, what);
}

bool image_is_batch(const char *name, const uint8_t *bytes, size_t size)
{
    return has_extension(name, "bat") &&
           !(mz_is_exe(bytes, size) && memchr(bytes, 0, size) != NULL);
}

emu16_status image_identify(const char *name, const uint8_t *bytes, size_t size, image_kind *kind,
                            emu16_error *error)
{
    *kind = IMAGE_BATCH;
    if (image_is_batch(name, bytes, size))
        return EMU16_OK;
    if (size == 0)
        return refuse(name, "an empty file", error);
    *kind = IMAGE_COM;
    if (!mz_has_signature(bytes, size)) {
        const char *what = other_format(name, bytes, size);
        return what == NULL ? EMU16_OK : refuse(name, what, error);
    }
    if (!mz_is_exe(bytes, size))
        return error_set(error, EMU16_BAD_FILE,
                         "%s is a truncated EXE file: it ends within its header", name);

    *kind = IMAGE_MZ;
    if (image_refuse_extended(name, bytes, size, error) != EMU16_OK)
        return EMU16_BAD_FILE;
    const emu16_status status =
        size < MZ_EXTENDED_SIZE ? EMU16_OK : identify_new_header(name, bytes, size, kind, error);
    if (status != EMU16_OK || *kind != IMAGE_MZ)
        return status;
    return mz_read(name, bytes, size, &(mz_image){0}, error);
}
