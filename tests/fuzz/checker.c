/* The checker's files: dumps and suppressions. */
#include "base/file.h"
#include "check/suppressions.h"
#include "fuzz/targets.h"
#include "support/support.h"

/* Unlike scratch_file, it keeps no memory for each input. */
static const char *as_file(const uint8_t *bytes, size_t size)
{
    static const char *path;
    if (path == NULL)
        path = scratch_path("input");
    fuzz_require(file_replace(path, bytes, size, NULL) == EMU16_OK);
    return path;
}

const char *fuzz_seed_dumps(void)
{
    for (emu16_target target = EMU16_TARGET_DOS; target <= EMU16_TARGET_WIN16; target++) {
        emu16 *m = emu16_create(&(emu16_options){.heap = "fast", .target = target}, NULL);
        fuzz_require(m != NULL && emu16_call(m, "malloc", EMU16_U16(100)).pointer != 0);
        fuzz_require(emu16_write_dump(m, scratch_path(formatted("%d.dump", target)), "a\nnote") ==
                     EMU16_OK);
        emu16_destroy(m);
    }
    return scratch_path("*.dump");
}

bool fuzz_dump(const uint8_t *bytes, size_t size)
{
    emu16_error error;
    emu16 *m = emu16_open_dump(as_file(bytes, size), &error);
    if (m == NULL) {
        fuzz_check_error(&error);
        return false;
    }
    fuzz_inspect(m);
    fuzz_require(emu16_run(m) == EMU16_BAD_ARGUMENT);
    emu16_destroy(m);
    return true;
}

const char *fuzz_seed_suppressions(void)
{
    return scratch_text("suppressions", "# Known\nleak: read_*\r\n\noverrun: parse.c:12 # soon\n");
}

bool fuzz_suppressions(const uint8_t *bytes, size_t size)
{
    const emu16_finding finding = {
        .kind = EMU16_FOUND_LEAK, .where = {1, {{.function = "read_config", .file = "a/parse.c"}}}};
    suppressions list = {0};
    emu16_error error;
    const bool is_read = suppressions_read(&list, as_file(bytes, size), &error) == EMU16_OK;
    if (is_read)
        fuzz_require(!suppressions_match(&list, &finding) || list.rules.count > 0);
    else
        fuzz_check_error(&error);
    suppressions_free(&list);
    return is_read;
}
