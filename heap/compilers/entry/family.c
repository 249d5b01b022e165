/*
 * malloc and its kin, and the calls that heap16/redirect.h makes of them. With far data these take
 * the C library's names. With near data that library keeps its heap, and this one lives inside it.
 */
#include "compilers/entry/entry.h"

#undef heap16_debug_malloc_at
#undef heap16_debug_calloc_at
#undef heap16_debug_realloc_at
#undef heap16_debug_free_at

/* Brings in the compiler's own forms. */
extern const char __near heap16_far_forms_are_linked;
const char __near *const __near heap16_family_is_linked = &heap16_far_forms_are_linked;

#if NEAR_DATA

LINK_AS(entry_malloc, "_heap16_malloc")
LINK_AS(entry_calloc, "_heap16_calloc")
LINK_AS(entry_realloc, "_heap16_realloc")
LINK_AS(entry_free, "_heap16_free")
LINK_AS(entry_strdup, "_heap16_strdup")
LINK_AS(their_realloc, "_realloc")

void __near *THEIRS their_realloc(void __near *block, size_t size);

#define NARROW(block) ((void __near *)far_offset(block))

/* Turbo C's heap lies between the variables and the stack, and Microsoft's above the stack. */
#ifdef FOR_TURBOC
#pragma aux heap_start "___heapbase"
#define HEAP_END(local) far_offset(&(local))
#else
#pragma aux heap_start "__atopsp"
#define HEAP_END(local) UINT16_MAX
#endif
extern uint16_t __near heap_start;

/* Such as what getcwd gives. Any other stray pointer is for the debug heap to report. */
static int is_theirs(const void __near *block)
{
    uint16_t offset = (uint16_t)block;

    return offset >= heap_start && offset < HEAP_END(offset) && !heap16_owns_near(offset);
}

static void *widen(void __near *block)
{
    return block ? far_make(far_segment(&heap16_has_started), block) : NULL;
}

static void __near *resize(void __near *block, size_t size, const char *file, unsigned line)
{
    START();
    if (is_theirs(block))
        return their_realloc(block, size);
    return NARROW(heap16_c_resize(1, widen(block), size, file, line));
}

static void release(void __near *block, const char *file, unsigned line)
{
    if (is_theirs(block))
        heap16_foreign_return((uint16_t)block);
    else
        heap16_own_free_at(widen(block), file, line);
}

void __near *HEAP16_API heap16_debug_malloc_at(size_t size, const char *file, unsigned line);

/* It calls the public function, which is the one that emu16 watches. */
char __near *HEAP16_API heap16_debug_strdup_at(const char __near *text, const char *file,
                                               unsigned line)
{
    size_t size = 1;
    char __near *copy;

    while (text[size - 1] != '\0')
        size++;
    copy = heap16_debug_malloc_at(size, file, line);
    while (copy && size-- != 0)
        copy[size] = text[size];
    return copy;
}

char __near *ENTRY entry_strdup(const char __near *text)
{
    return heap16_debug_strdup_at(text, NULL, 0);
}

void __near *ENTRY entry_malloc(size_t size)
{
    return resize(0, AT_LEAST_ONE(size), NULL, 0);
}

#else

LINK_AS(entry_malloc, "_malloc")
LINK_AS(entry_calloc, "_calloc")
LINK_AS(entry_realloc, "_realloc")
LINK_AS(entry_free, "_free")

#define NARROW(block) (block)

#ifdef FOR_TURBOC
#define resize heap16_far_resize_any
#define release heap16_long_release
#else
#define release heap16_own_free_at

static void *resize(void *block, size_t size, const char *file, unsigned line)
{
    START();
    return heap16_c_resize(0, block, size, file, line);
}
#endif

void *ENTRY entry_malloc(size_t size)
{
    START();
    return heap16_own_malloc_at(AT_LEAST_ONE(size), NULL, 0);
}

#endif

static void DATA *allocate_zeroed(size_t count, size_t size, const char *file, unsigned line)
{
    START();
    return NARROW(heap16_c_zeroed(NEAR_DATA, AT_LEAST_ONE(count), AT_LEAST_ONE(size), file, line));
}

void DATA *ENTRY entry_calloc(size_t count, size_t size)
{
    return allocate_zeroed(count, size, NULL, 0);
}

void DATA *ENTRY entry_realloc(void DATA *block, size_t size)
{
    return resize(block, size, NULL, 0);
}

void ENTRY entry_free(void DATA *block)
{
    release(block, NULL, 0);
}

void DATA *HEAP16_API heap16_debug_malloc_at(size_t size, const char *file, unsigned line)
{
    return resize(0, AT_LEAST_ONE(size), file, line);
}

void DATA *HEAP16_API heap16_debug_calloc_at(size_t count, size_t size, const char *file,
                                             unsigned line)
{
    return allocate_zeroed(count, size, file, line);
}

void DATA *HEAP16_API heap16_debug_realloc_at(void DATA *block, size_t size, const char *file,
                                              unsigned line)
{
    return resize(block, size, file, line);
}

void HEAP16_API heap16_debug_free_at(void DATA *block, const char *file, unsigned line)
{
    release(block, file, line);
}
