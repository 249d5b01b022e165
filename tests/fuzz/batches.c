/* Batch files, run on trial so that their changes stay off the host. */
#include "fuzz/targets.h"
#include "machine/machine.h"
#include "support/support.h"

const char *fuzz_seed_batch(void)
{
    return scratch_text(
        "seed.bat",
        "@set a=x y\r\nsetlocal\r\npath c:\\;d:\\\r\nmd sub\r\necho %a% %~nx0 %1>sub\\f.txt\r\n"
        "for %%f in (a \"b c\" sub\\*.*) do if not exist %%f echo %%~dpf >>g\r\n"
        "copy /b g+sub\\f.txt h\r\nren h *.bak\r\nmove h.bak sub\r\ncd sub\r\n"
        "dir | sort /r | find /i \"f\" 2>&1\r\ncall :own 1 2\r\ntype *.* | more\r\n"
        "if errorlevel 1 command /c del /q *.*\r\ngoto :eof\r\n:own\r\nshift\r\n"
        "if %1 lss 3 exit /b 2\r\n");
}

bool fuzz_batch(const uint8_t *bytes, size_t size)
{
    const emu16_options options = {.program = scratch_file("fuzzed.bat", bytes, size),
                                   .drive = scratch_folder(),
                                   .budget = 5000};
    emu16_error error;
    emu16 *m = emu16_create(&options, &error);
    if (m == NULL) {
        fuzz_check_error(&error);
        return false;
    }
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    fuzz_require(emu16_run(m) != EMU16_HOST_ERROR);
    fuzz_check_error(emu16_last_error(m));
    emu16_destroy(m);
    return true;
}
