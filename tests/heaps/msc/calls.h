/* Short names for calls to the Microsoft heaps. Each expects the machine in `m`. */
#ifndef TESTS_MSC_CALLS_H
#define TESTS_MSC_CALLS_H

#include "emu16/cmocka.h"
#include "msc/layout.h"
#include "support/peek.h"

#define CALL(...) emu16_assert_returns(emu16_call(m, "heap16_msc_" __VA_ARGS__))
#define STATUS(...) status_of(CALL(__VA_ARGS__))
#define U16 EMU16_U16
#define U32 EMU16_U32

#define select_version(version) assert_int_equal(STATUS("select", U16(version)), 0)
#define nmalloc(size) word_of(CALL("nmalloc", U16(size)))
#define nfree(block) CALL("nfree", U16(block))
#define nmsize(block) word_of(CALL("nmsize", U16(block)))
#define fmalloc(size) far_of(CALL("fmalloc", U16(size)))
#define ffree(block) CALL("ffree", U32(block))
#define fmsize(block) word_of(CALL("fmsize", U32(block)))
#define bheapseg(size) word_of(CALL("bheapseg", U16(size)))
#define bmalloc(segment, size) word_of(CALL("bmalloc", U16(segment), U16(size)))

static inline uint16_t word_of(emu16_result result)
{
    return result.u16;
}

static inline int status_of(emu16_result result)
{
    return (int16_t)result.u16;
}

static inline emu16_far far_of(emu16_result result)
{
    return result.u32;
}

static inline emu16_far in_dgroup(emu16 *m, uint16_t offset)
{
    return emu16_make_far(emu16_segment_of(symbol_address(m, "walk_entry")), offset);
}

#endif
