#include "os/host/letters.h"

#include "base/error.h"

static bool has_letter(const char *given)
{
    return drive_of_letter(given[0]) < DRIVE_COUNT && given[1] == '=';
}

emu16_status letters_assign(const emu16_options *options, const char *folders[DRIVE_COUNT],
                            emu16_error *error)
{
    for (unsigned drive = 0; drive < DRIVE_COUNT; drive++)
        folders[drive] = drive == DRIVE_C ? options->drive : NULL;
    for (const char *const *given = options->drives; given != NULL && *given != NULL; given++) {
        if (!has_letter(*given))
            continue;
        const unsigned drive = drive_of_letter(**given);
        if ((*given)[2] == '\0')
            return error_set(error, EMU16_BAD_ARGUMENT, "drive %c is given no folder", 'A' + drive);
        if (folders[drive] != NULL)
            return error_set(error, EMU16_BAD_ARGUMENT, "drive %c is given twice: as %s and as %s",
                             'A' + drive, folders[drive], *given + 2);
        folders[drive] = *given + 2;
    }
    unsigned next = DRIVE_C;
    for (const char *const *given = options->drives; given != NULL && *given != NULL; given++) {
        if (has_letter(*given))
            continue;
        while (next < DRIVE_COUNT && folders[next] != NULL)
            next++;
        if (next == DRIVE_COUNT)
            return error_set(error, EMU16_BAD_ARGUMENT, "no drive letter is left for %s", *given);
        folders[next] = *given;
    }
    return EMU16_OK;
}
