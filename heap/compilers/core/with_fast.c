/* compilers/heap.h for the fast heap, which has no use for a file and a line. */
#include "compilers/heap.h"
#include "fast/layout.h"
#include "os/huge.h"

/*
 * A long block, one of farmalloc's, lies at this offset of a paragraph, where no block of the
 * heap's does. The bytes before it hold the pointer that the heap, or halloc, gave.
 */
#define LONG_OFFSET 4U
#define ORIGINAL(block) (((void **)(block))[-1])
#define MOST_ALIGNMENT 14U

const uint16_t __near heap16_walk_header = FAST_HEADER_SIZE;

/* Turbo C 2's linker lacks communal variables, and these libraries have no _heapenable. */
void(__near *const __near heap16_give_back_pool)(void) = 0;

static void *widen(void __near *block)
{
    heap16_os_enter();
    return block ? far_make(far_segment(&_curbrk), block) : NULL;
}

/* Regions cannot merge, so a request may fit only once the empty ones have been given back. */
void *heap16_c_resize(int is_near, void *block, size_t size, const char *file, unsigned line)
{
    void __near *old = (void __near *)far_offset(block);
    void __near *result;

    (void)file;
    (void)line;
    if (!is_near)
        return _frealloc(block, size);
    result = _nrealloc(old, size);
    if (!result && size != 0 && _nheapshrink() == 0)
        result = _nrealloc(old, size);
    return widen(result);
}

void *heap16_c_zeroed(int is_near, size_t count, size_t size, const char *file, unsigned line)
{
    uint32_t bytes = far_multiply(count, size);
    void *block = heap16_c_resize(is_near, NULL, bytes >> 16 ? 0 : (size_t)bytes, file, line);

    if (block)
        heap16_huge_clear(block, bytes);
    return block;
}

void *heap16_long_take(uint32_t size, const char *file, unsigned line)
{
    void *original;
    void *block;

    (void)file;
    (void)line;
    if (size - 1 >= INT32_MAX - LONG_OFFSET)
        return NULL;
    original = size + LONG_OFFSET + MOST_ALIGNMENT <= HEAP16_MAX_REQUEST
                   ? _fmalloc((size_t)size + LONG_OFFSET + MOST_ALIGNMENT)
                   : (void *)halloc((long)size + LONG_OFFSET, 1);
    if (!original)
        return NULL;
    block = far_make(far_segment(original) + (far_offset(original) + 15) / 16, LONG_OFFSET);
    ORIGINAL(block) = original;
    return block;
}

int heap16_is_long(const void *block)
{
    return far_offset(block) == LONG_OFFSET;
}

uint32_t heap16_long_size(void *block)
{
    if (!heap16_is_long(block))
        return block ? _fmsize(block) : 0;
    if (far_offset(ORIGINAL(block)) == 0)
        return heap16_os_size(far_segment(block)) - LONG_OFFSET;
    return _fmsize(ORIGINAL(block)) - LONG_OFFSET - MOST_ALIGNMENT;
}

void heap16_long_release(void *block, const char *file, unsigned line)
{
    (void)file;
    (void)line;
    if (!heap16_is_long(block))
        _ffree(block);
    else if (far_offset(ORIGINAL(block)) == 0)
        hfree(ORIGINAL(block));
    else
        _ffree(ORIGINAL(block));
}

void HEAP16_API heap16_c_excuse(const void *pointer)
{
    (void)pointer;
}

void HEAP16_API heap16_c_excuse_held(const char __near *from, const char __near *to, size_t size)
{
    (void)from;
    (void)to;
    (void)size;
}

void heap16_c_finish(void)
{
}
