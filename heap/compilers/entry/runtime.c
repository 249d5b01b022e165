/* What heap16 takes from the program's C library, and what it does at the first call and at exit.
 */
#include "compilers/entry/entry.h"
#include "fast/growth.h"

#define JOIN(before, middle, after) JOIN_EXPANDED(before, middle, after)
#define JOIN_EXPANDED(before, middle, after) before##middle##after

#if defined(MODEL_S)
#define MODEL small
#pragma aux model_marker "emu16_model_s"
#elif defined(MODEL_M)
#define MODEL medium
#pragma aux model_marker "emu16_model_m"
#elif defined(MODEL_C)
#define MODEL compact
#pragma aux model_marker "emu16_model_c"
#else
#define MODEL large
#pragma aux model_marker "emu16_model_l"
#endif

/*
 * Each compiler has its own name for the array of FILEs, so no other compiler's program links. The
 * size and offsets are those with far data.
 */
#define STREAMS 20
#ifdef FOR_TURBOC
#define LIBRARY JOIN(heap16_turboc_, MODEL, _library)
#define FILE_BYTES 20
#define FILE_IS_OPEN(file) (*(const uint16_t *)((file) + 2) != 0)
#define FILE_BUFFER(file) (*(void *const *)((file) + 8))
#pragma aux streams "__streams"
LINK_AS(their_malloc, "_malloc")
LINK_AS(their_free, "_free")
unsigned __near _amblksiz = FAST_FIRST_AMBLKSIZ;
#else
#define LIBRARY JOIN(heap16_msc_, MODEL, _library)
#define FILE_BYTES 12
#define FILE_IS_OPEN(file) ((file)[10] != 0)
#define FILE_BUFFER(file) (*(void *const *)((file) + 6))
#pragma aux streams "__iob"
LINK_AS(their_malloc, "__nmalloc")
LINK_AS(their_free, "__nfree")
#endif

LINK_AS(their_exit, "_exit")
LINK_AS(their_atexit, "_atexit")
#pragma aux their_environ "_environ"

uint16_t THEIRS their_malloc(size_t size);
void THEIRS their_free(uint16_t block);
void THEIRS their_exit(int status);
int THEIRS their_atexit(void(THEIRS *routine)(void));
extern const char __far streams[STREAMS * FILE_BYTES];
extern char **__far their_environ;

/* heap16/compiler.h asks for the first. The second tells emu16 the model. */
char __near LIBRARY, __near model_marker;

/* Turbo C's linker never comes back to a library, so the family must be linked with the rest. */
extern const char __near heap16_family_is_linked;
const char __near *const __near heap16_wanted[] = {&heap16_family_is_linked,
                                                   (const char __near *)&streams};

uint8_t __near heap16_has_started;

/* With far data, Turbo C has no near heap. */
#if NEAR_DATA || defined(FOR_MSC)
uint16_t heap16_foreign_take(uint16_t bytes)
{
    return their_malloc(bytes);
}

void heap16_foreign_return(uint16_t block)
{
    their_free(block);
}
#else
uint16_t heap16_foreign_take(uint16_t bytes)
{
    (void)bytes;
    return 0;
}

void heap16_foreign_return(uint16_t block)
{
    (void)block;
}
#endif

void exit(int status)
{
    their_exit(status);
}

#if defined(FOR_MSC) && !NEAR_DATA
#pragma aux library_data "__atopsp"
#pragma aux data_end "_edata"
extern const char __near library_data[], __near data_end[];

/*
 * Version 6 lends the console's streams a buffer for each call, and between calls keeps it in a
 * variable with no public name. The library's variables follow the program's, starting with those
 * of the start-up code.
 */
static void excuse_lent_buffers(void)
{
    const char __near *files = (const char __near *)far_offset(streams);
    const size_t buffer_bytes = 512;

    heap16_c_excuse_held(library_data, files, buffer_bytes);
    heap16_c_excuse_held(files + sizeof streams, data_end, buffer_bytes);
}
#else
#define excuse_lent_buffers() ((void)0)
#endif

/*
 * The library never frees its environment, and frees its streams' buffers only after this. A closed
 * FILE may still point to where its buffer was, and the program may have a block there now.
 */
static void ENTRY at_exit(void)
{
#if !NEAR_DATA
    for (const char *file = streams; file != streams + sizeof streams; file += FILE_BYTES) {
        if (FILE_IS_OPEN(file))
            heap16_c_excuse(FILE_BUFFER(file));
    }
    heap16_c_excuse(their_environ);
    for (char **variable = their_environ; variable && *variable; variable++)
        heap16_c_excuse(*variable);
#endif
    excuse_lent_buffers();
    heap16_c_finish();
}

void heap16_start(void)
{
    heap16_has_started = 1;
    heap16_check_model();
    (void)their_atexit(at_exit);
}
