/*
 * A heap that checks its user, for DOS and Win16. docs/heap-debug.md is its manual.
 *
 * A call that meets an error sets heap16_debug.error, logs one line and fails; the program carries
 * on. To put this heap behind malloc, link heap16d<model>.lib. Then heap16/redirect.h makes malloc
 * and its kin record their caller's file and line. HEAP16_DEBUG_MALLOC has this header include it.
 */
#ifndef HEAP16_DEBUG_H
#define HEAP16_DEBUG_H

#include <stddef.h>

#include "heap16/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Flags. The numbers are gw_malloc's. */
#define HEAP16_DEBUG_LOG_STATS 0x0000001UL          /* at shutdown */
#define HEAP16_DEBUG_LOG_NON_FREE 0x0000002UL       /* at shutdown */
#define HEAP16_DEBUG_LOG_TRANS 0x0000008UL          /* each allocation and free */
#define HEAP16_DEBUG_LOG_UNKNOWN 0x0000080UL        /* also list leaks that have no file */
#define HEAP16_DEBUG_CHECK_FENCE 0x0000400UL        /* new blocks get fences */
#define HEAP16_DEBUG_CHECK_HEAP 0x0000800UL         /* a whole-heap check every Nth call */
#define HEAP16_DEBUG_CHECK_LISTS 0x0001000UL        /* it covers the free lists, */
#define HEAP16_DEBUG_CHECK_DBLOCK 0x0002000UL       /* the pieces of divided blocks, */
#define HEAP16_DEBUG_CHECK_DBLOCK_FENCE 0x0004000UL /* their fences, */
#define HEAP16_DEBUG_CHECK_FREE 0x0008000UL         /* and writes to free memory */
#define HEAP16_DEBUG_REALLOC_COPY 0x0100000UL       /* realloc always moves */
#define HEAP16_DEBUG_FREE_BLANK 0x0200000UL         /* fill freed memory with the blank byte */
#define HEAP16_DEBUG_ERROR_ABORT 0x0400000UL        /* exit with the error's code */
#define HEAP16_DEBUG_ALLOC_BLANK 0x0800000UL        /* fill new blocks with it */
#define HEAP16_DEBUG_HEAP_CHECK_MAP 0x1000000UL     /* log the map at each whole-heap check */
#define HEAP16_DEBUG_PRINT_PERROR 0x2000000UL       /* errors also go to standard error */

#define HEAP16_DEBUG_DEFAULT_FLAGS                                                                 \
    (HEAP16_DEBUG_LOG_NON_FREE | HEAP16_DEBUG_CHECK_FENCE | HEAP16_DEBUG_CHECK_LISTS |             \
     HEAP16_DEBUG_CHECK_DBLOCK | HEAP16_DEBUG_CHECK_DBLOCK_FENCE | HEAP16_DEBUG_CHECK_FREE |       \
     HEAP16_DEBUG_FREE_BLANK | HEAP16_DEBUG_ALLOC_BLANK)

/* Errors. Those below 40 are gw_malloc's. */
#define HEAP16_DEBUG_REENTERED 2
#define HEAP16_DEBUG_NULL_POINTER 4
#define HEAP16_DEBUG_NOT_IN_HEAP 5
#define HEAP16_DEBUG_UNDER_FENCE 10
#define HEAP16_DEBUG_OVER_FENCE 11
#define HEAP16_DEBUG_ZERO_SIZE 13
#define HEAP16_DEBUG_TOO_LARGE 14
#define HEAP16_DEBUG_NO_MEMORY 16
#define HEAP16_DEBUG_NOT_ON_BOUNDARY 18
#define HEAP16_DEBUG_ALREADY_FREE 19
#define HEAP16_DEBUG_NOT_START 20
#define HEAP16_DEBUG_BAD_FREE_LIST 22
#define HEAP16_DEBUG_FREE_WRITTEN 25
#define HEAP16_DEBUG_BAD_MAGIC 34
#define HEAP16_DEBUG_BAD_CHECKSUM 40
#define HEAP16_DEBUG_BAD_ENTRY 41

#ifndef __TURBOC__ /* which has no way to name the type of a far function */
typedef void HEAP16_FAR *HEAP16_CALLBACK heap16_debug_source(heap16_u32 bytes);
#endif

/* The program may change these between any two calls. */
typedef struct heap16_debug_variables {
    int error; /* the first of the latest call that met any; never cleared by the heap */

    /* Takes the log's lines, which end in CR LF. Else they go to the file, else to standard error.
     */
    void(HEAP16_CALLBACK *log)(const char HEAP16_FAR *line);
    const char HEAP16_FAR *log_path;

    /*
     * Returns the lowest address of `bytes` more memory, on DOS at a paragraph; or NULL. As sbrk.
     * Without it, memory comes from DOS or KERNEL.
     */
    void HEAP16_FAR *(HEAP16_CALLBACK *source)(heap16_u32 bytes);
    heap16_u8 grows_down; /* new memory is expected below the old */
    heap16_u8 split_bins; /* larger bins tried before the system: 0 to 6 */
} heap16_debug_variables;

extern heap16_debug_variables HEAP16_DATA heap16_debug;

/* Returns the old flags. Turning blanking on fills all free memory. */
heap16_u32 HEAP16_API heap16_debug_set_flags(heap16_u32 flags);

/* With HEAP16_DEBUG_CHECK_HEAP: check on every Nth call, once `skip` calls have passed. */
void HEAP16_API heap16_debug_set_interval(heap16_u16 every, heap16_u32 skip);

/*
 * 1 to 65,535 bytes, or 65,524 with fences; NULL on any error. `file` may be NULL, and must
 * otherwise outlive the block. A failed realloc or free leaves the block as it was. free gives 1.
 */
void HEAP16_FAR *HEAP16_API heap16_debug_malloc(heap16_u32 size, const char HEAP16_FAR *file,
                                                unsigned line);
void HEAP16_FAR *HEAP16_API heap16_debug_calloc(heap16_u16 count, heap16_u16 size,
                                                const char HEAP16_FAR *file, unsigned line);
void HEAP16_FAR *HEAP16_API heap16_debug_realloc(void HEAP16_FAR *block, heap16_u32 size,
                                                 const char HEAP16_FAR *file, unsigned line);
int HEAP16_API heap16_debug_free(void HEAP16_FAR *block, const char HEAP16_FAR *file,
                                 unsigned line);

/* 1 if the block, or with NULL the whole heap, is sound. The latter reads all free memory. */
int HEAP16_API heap16_debug_verify(const void HEAP16_FAR *block);

typedef struct heap16_debug_origin {
    const char HEAP16_FAR *file;
    heap16_u16 line; /* at most 32,765 */
    heap16_u16 size;
} heap16_debug_origin;

/* Returns 0, with `origin` unchanged, unless `block` is in use. Its fences may be damaged. */
int HEAP16_API heap16_debug_examine(const void HEAP16_FAR *block,
                                    heap16_debug_origin HEAP16_FAR *origin);

/* Frees empty divided blocks and moves ledgers and sheets down. Done before each growth too. */
void HEAP16_API heap16_debug_tidy(void);

typedef struct heap16_debug_statistics {
    heap16_u32 mallocs, callocs, reallocs, frees, checks, errors;
    heap16_u32 blocks, peak_blocks; /* in use */
    heap16_u32 bytes, peak_bytes;   /* as asked for */
    heap16_u32 padding;             /* fences and rounding of the blocks in use */
    heap16_u32 administration;      /* bytes of bookkeeping */
    heap16_u32 system;              /* bytes taken from the system */
} heap16_debug_statistics;

extern heap16_debug_statistics HEAP16_DATA heap16_debug_totals;

/*
 * One letter for each basic block: A ledger, a sheet, d divided, S and U the start and rest of a
 * run, F free. Writes at most `capacity` - 1 and a NUL; returns how many blocks there are.
 */
heap16_u16 HEAP16_API heap16_debug_map(char HEAP16_FAR *letters, heap16_u16 capacity);

void HEAP16_API heap16_debug_log_map(void);
void HEAP16_API heap16_debug_log_statistics(void);
void HEAP16_API heap16_debug_log_leaks(void);

/* Checks the whole heap, then logs what the flags ask for. The heap stays usable. */
void HEAP16_API heap16_debug_shutdown(void);

/* Never NULL. */
const char HEAP16_FAR *HEAP16_API heap16_debug_strerror(int error);

/* The C library's functions, for heap16/redirect.h. Only heap16d<model>.lib keeps the place. */
void *HEAP16_API heap16_debug_malloc_at(size_t size, const char HEAP16_FAR *file, unsigned line);
void *HEAP16_API heap16_debug_calloc_at(size_t count, size_t size, const char HEAP16_FAR *file,
                                        unsigned line);
void *HEAP16_API heap16_debug_realloc_at(void *block, size_t size, const char HEAP16_FAR *file,
                                         unsigned line);
void HEAP16_API heap16_debug_free_at(void *block, const char HEAP16_FAR *file, unsigned line);
void HEAP16_HUGE *HEAP16_API heap16_debug_halloc_at(long count, size_t size,
                                                    const char HEAP16_FAR *file, unsigned line);
void HEAP16_API heap16_debug_hfree_at(void HEAP16_HUGE *block, const char HEAP16_FAR *file,
                                      unsigned line);

#ifdef __cplusplus
}
#endif

#endif

#ifdef HEAP16_DEBUG_MALLOC
#include "heap16/redirect.h"
#endif
