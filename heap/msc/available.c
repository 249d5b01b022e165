/* How much the near heap could still hand out. A run of free blocks counts as one block. */
#include "msc/internal.h"

/* 5.10 leaves the last bytes of DGROUP out of its sums. */
#define RESERVE_510 4U

typedef enum question {
    TOTAL,
    LARGEST,
    COUNT
} question;

/* A `span` is the bytes of a possible block with its header; `unit` is the span to count in. */
static uint16_t tally(question asked, uint16_t answer, uint16_t span, uint16_t unit)
{
    if (span == 0)
        return answer;
    /* 5.10 forgets that a free block has its header already, and so can count one too few. */
    if (asked != COUNT || msc_is_510())
        span -= MSC_HEADER_SIZE;
    if (asked == COUNT)
        return answer + span / unit;
    if (asked == TOTAL)
        return answer + span;
    return span > answer ? span : answer;
}

/* The part of DGROUP that the region could still grow into. */
static uint16_t unclaimed(msc_region_ptr region)
{
    uint16_t withheld = msc_is_510() ? RESERVE_510 : 0;
    uint16_t bytes;

    if (!(msc_flags(region) & MSC_FLAG_OWNED))
        return 0;
    if (heap16_msc_lacks_filler(region))
        withheld += MSC_HEADER_SIZE + MSC_FILLER_SIZE;
    bytes = (uint16_t)(heap16_msc_near_ceiling(msc_top(region)) - msc_top(region));
    return bytes > withheld ? bytes - withheld : 0;
}

static uint16_t survey(question asked, uint16_t unit)
{
    uint16_t answer = 0;
    msc_region_ptr region;

    for (region = msc_head(heap16_msc_open_near()); region != NULL; region = msc_next(region)) {
        uint16_t run = heap16_msc_walk_start(region);
        uint16_t header = run;
        uint16_t span;

        while (header != region->end) {
            uint16_t word = msc_word(region, header);

            if (!(word & MSC_FREE)) {
                answer = tally(asked, answer, header - run, unit);
                run = msc_after(header, word);
            }
            header = msc_after(header, word);
        }
        span = header - run;
        /* 6.00's total alone gives the unclaimed part a header of its own. */
        if (asked == TOTAL && !msc_is_510()) {
            answer = tally(asked, answer, span, unit);
            span = 0;
        }
        answer = tally(asked, answer, span + unclaimed(region), unit);
    }
    return answer;
}

unsigned heap16_msc_memavl(void)
{
    return survey(TOTAL, 0);
}

unsigned heap16_msc_memmax(void)
{
    return survey(LARGEST, 0);
}

unsigned heap16_msc_freect(unsigned size)
{
    return size <= MSC_LARGEST_510 ? survey(COUNT, msc_even(size) + MSC_HEADER_SIZE) : 0;
}
