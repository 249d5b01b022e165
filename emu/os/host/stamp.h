/* A file's date and time as DOS packs them: the date in the high word, the time in the low one. */
#ifndef EMU16_DOS_STAMP_H
#define EMU16_DOS_STAMP_H

#include <stdint.h>
#include <time.h>

#define STAMP_FIRST_YEAR 80 /* as struct tm counts */
#define STAMP_LAST_YEAR 207

static inline uint32_t stamp_from_calendar(struct tm t)
{
    if (t.tm_year < STAMP_FIRST_YEAR)
        t = (struct tm){.tm_year = STAMP_FIRST_YEAR, .tm_mday = 1};
    if (t.tm_year > STAMP_LAST_YEAR)
        t.tm_year = STAMP_LAST_YEAR;
    return (uint32_t)(t.tm_year - STAMP_FIRST_YEAR) << 25 | (uint32_t)(t.tm_mon + 1) << 21 |
           (uint32_t)t.tm_mday << 16 | (uint32_t)t.tm_hour << 11 | (uint32_t)t.tm_min << 5 |
           (uint32_t)t.tm_sec / 2;
}

static inline struct tm stamp_to_calendar(uint32_t stamp)
{
    return (struct tm){.tm_year = (int)(stamp >> 25) + STAMP_FIRST_YEAR,
                       .tm_mon = (int)(stamp >> 21 & 15) - 1,
                       .tm_mday = (int)(stamp >> 16 & 31),
                       .tm_hour = (int)(stamp >> 11 & 31),
                       .tm_min = (int)(stamp >> 5 & 63),
                       .tm_sec = (int)(stamp & 31) * 2,
                       .tm_isdst = -1};
}

#endif
