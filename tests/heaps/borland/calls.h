/* Short names for calls to heap/borland/replay/main.c. Each expects the machine in `m`. */
#ifndef TESTS_BORLAND_CALLS_H
#define TESTS_BORLAND_CALLS_H

#include <inttypes.h>

#include "borland/layout.h"
#include "emu16/cmocka.h"
#include "support/peek.h"
#include "support/support.h"

#define GMEM_DDESHARE 0x2000

#define CALL(...) emu16_assert_returns(emu16_call(m, __VA_ARGS__))
#define U16 EMU16_U16
#define U32 EMU16_U32

#define select_version(version) assert_int_equal(CALL("heap16_bc_select", U16(version)).u16, 0)
#define bc_malloc(size) block_of(CALL("client_malloc", U16(size)))
#define bc_calloc(count, size) block_of(CALL("client_calloc", U16(count), U16(size)))
#define bc_realloc(block, size) block_of(CALL("client_realloc", U32(block), U16(size)))
#define bc_free(block) CALL("client_free", U32(block))
#define bc_new(size) block_of(CALL("client_new", U16(size)))
#define malloc_many(count, size) CALL("client_malloc_many", U16(count), U16(size)).u16

static inline emu16_far block_of(emu16_result result)
{
    return result.u32;
}

static inline void set_win_alloc_flag(emu16 *m, uint16_t flags)
{
    emu16_assert_ok(m, emu16_write_variable(m, "heap16_bc_win_alloc_flag", &flags, sizeof flags));
}

/* The KERNEL calls since this was last asked, with the flags and size of each allocation. */
static inline const char *kernel_calls(emu16 *m)
{
    const char *text = "";
    for (uint64_t i = 0; i < emu16_service_count(m, NULL); i++) {
        const emu16_service_call *call = emu16_service_at(m, i);
        text = formatted("%s%s%s", text, i == 0 ? "" : " ", call->name);
        if (strcmp(call->name, "GlobalAlloc") == 0 || strcmp(call->name, "LocalAlloc") == 0)
            text = formatted("%s(%" PRIX32 "h,%" PRIu32 ")", text, call->arguments[0],
                             call->arguments[1]);
    }
    emu16_clear_service_log(m);
    return text;
}

#endif
