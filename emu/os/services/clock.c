#include "os/services/clock.h"

#include "os/host/stamp.h"

/* In microseconds. */
#define SECOND INT64_C(1000000)
#define HUNDREDTH (SECOND / 100)
#define DAY (86400 * SECOND)
#define FIXED_START (788918400 * SECOND) /* 1 January 1995 */

static int64_t unadjusted_now(dos_services *dos)
{
    if (dos->real_clock)
        return (int64_t)dos_ask(dos, (host_request){.action = HOST_CLOCK}).value;
    const uint64_t count = cpu_clock(machine_cpu(dos->m));
    return FIXED_START + (int64_t)(count / MACHINE_TICK_INSTRUCTIONS) * TICK_MICROSECONDS +
           (int64_t)(count % MACHINE_TICK_INSTRUCTIONS * TICK_MICROSECONDS /
                     MACHINE_TICK_INSTRUCTIONS);
}

static int64_t now(dos_services *dos)
{
    return unadjusted_now(dos) + dos->state->clock_offset;
}

emu16_status dos_uptime(dos_services *dos, uint64_t *milliseconds)
{
    dos_enter(dos);
    const int64_t start = dos->real_clock ? (int64_t)dos->boot_time : FIXED_START;
    const int64_t elapsed = unadjusted_now(dos) - start;
    *milliseconds = elapsed > 0 ? (uint64_t)elapsed / 1000 : 0;
    return dos->status;
}

static void set_time_of_day(dos_services *dos, int64_t time)
{
    dos->state->clock_offset += time - now(dos) % DAY;
}

uint32_t clock_ticks(dos_services *dos)
{
    return (uint32_t)(now(dos) % DAY / TICK_MICROSECONDS);
}

void clock_set_ticks(dos_services *dos, uint32_t ticks)
{
    set_time_of_day(dos, ticks * TICK_MICROSECONDS % DAY);
}

static struct tm calendar_at(int64_t time)
{
    struct tm calendar = {0};
    gmtime_r(&(time_t){time / SECOND}, &calendar);
    return calendar;
}

struct tm clock_calendar(dos_services *dos)
{
    return calendar_at(now(dos));
}

uint32_t clock_stamp(dos_services *dos)
{
    return stamp_from_calendar(clock_calendar(dos));
}

bool clock_is_fixed_present(dos_services *dos, uint32_t stamp)
{
    const dos_state *state = dos->state;
    /* A C library may round the time up to an even second. */
    return !dos->real_clock && state->clock_offset == 0 && state->date_read_at != 0 &&
           stamp >= state->date_read_at &&
           stamp <= stamp_from_calendar(calendar_at(now(dos) + 2 * SECOND));
}

static void serve_get_date(dos_services *dos)
{
    const struct tm today = clock_calendar(dos);
    dos->state->date_read_at = stamp_from_calendar(today);
    dos->r.cx = (uint16_t)(today.tm_year + 1900);
    dos->r.dx = make_word((unsigned)today.tm_mon + 1, (unsigned)today.tm_mday);
    set_al(dos, (unsigned)today.tm_wday);
}

static void serve_set_date(dos_services *dos)
{
    const int month = high_byte(dos->r.dx) - 1;
    const int day = low_byte(dos->r.dx);
    struct tm date = {.tm_year = dos->r.cx - 1900, .tm_mon = month, .tm_mday = day};
    const int64_t midnight = timegm(&date) * SECOND;
    const bool is_valid =
        dos->r.cx >= 1980 && dos->r.cx <= 2099 && date.tm_mon == month && date.tm_mday == day;
    if (is_valid)
        dos->state->clock_offset += midnight - now(dos) / DAY * DAY;
    set_al(dos, is_valid ? 0 : 0xFF);
}

static void serve_get_time(dos_services *dos)
{
    const int64_t time = now(dos);
    const unsigned seconds = (unsigned)(time % DAY / SECOND);
    dos->r.cx = make_word(seconds / 3600, seconds / 60 % 60);
    dos->r.dx = make_word(seconds % 60, (unsigned)(time % SECOND / HUNDREDTH));
}

static void serve_set_time(dos_services *dos)
{
    const int64_t hour = high_byte(dos->r.cx);
    const int64_t minute = low_byte(dos->r.cx);
    const int64_t second = high_byte(dos->r.dx);
    const int64_t hundredths = low_byte(dos->r.dx);
    const bool is_valid = hour < 24 && minute < 60 && second < 60 && hundredths < 100;
    if (is_valid)
        set_time_of_day(dos,
                        ((hour * 60 + minute) * 60 + second) * SECOND + hundredths * HUNDREDTH);
    set_al(dos, is_valid ? 0 : 0xFF);
}

const dos_function clock_functions[] = {{0x2A, .perform = serve_get_date},
                                        {0x2B, .perform = serve_set_date},
                                        {0x2C, .perform = serve_get_time},
                                        {0x2D, .perform = serve_set_time},
                                        {0}};
