/* scripts/check-layers, on a small tree with one fault planted in it at a time. */
#include "support/rows.h"

static const char page[] = "## Layers\n\n| Folder | Job |\n|---|---|\n"
                           "| `emu/check` | Above `emu/cpu` |\n"
                           "| `emu/heaps/*` | |\n"
                           "| `emu/os/dos`, `emu/os/win16` | |\n"
                           "| `emu/cpu` | |\n\n"
                           "| Folder | Job |\n|---|---|\n| `emu/stray` | Not a layer |\n";

/* A file that defines one function, which calls another or none. */
typedef struct source {
    const char *file, *function, *callee;
} source;

static const source sound_tree[] = {
    {"check/a.c", "a", "b"},
    {"check/kinds/b.c", "b", "c"},
    {"check/c.c", "c", "fast"},
    {"heaps/fast/heap.c", "fast", "dos"},
    {"heaps/msc/heap.c", "msc", NULL},
    {"os/dos/dos.c", "dos", "cpu"},
    {"os/win16/win16.c", "win16", "cpu"},
    {"cpu/cpu.c", "cpu", "uc_open"},
};

/* Each source replaces the one of its name in the sound tree, or is added to it. */
static const struct planted {
    source source;
    const char *message;
} faults[] = {
    {{"cpu/cpu.c", "cpu", "dos"}, "cpu/cpu.c calls up to dos in os/dos/dos.c"},
    {{"os/win16/win16.c", "win16", "dos"}, "os/win16/win16.c calls sideways to dos"},
    {{"heaps/msc/heap.c", "msc", "fast"}, "heaps/msc/heap.c calls sideways to fast"},
    {{"check/c.c", "c", "a"}, "files in check call each other in a circle"},
    {{"check/c.c", "c", "uc_close"}, "check/c.c uses Unicorn's uc_close"},
    {{"cpu/cpu.c", "cpu", "cs_open"}, "cpu/cpu.c uses Capstone's cs_open"},
    {{"stray/stray.c", "stray", NULL}, "stray/stray.c is in no layer"},
};

static void compile(const source *s)
{
    const char *path = formatted("emu/%s", s->file);
    const char *object = formatted("objects.dir/%s.o", s->file);
    const char *call =
        s->callee == NULL ? "" : formatted("void %s(void); %s();", s->callee, s->callee);

    assert_int_equal(run_tool("install", "-D", "-m644", "/dev/null", path).status, 0);
    assert_int_equal(run_tool("install", "-D", "-m644", "/dev/null", object).status, 0);
    scratch_text(path, formatted("void %s(void) { %s }\n", s->function, call));
    assert_int_equal(run_tool(C_COMPILER, "-c", path, "-o", object).status, 0);
}

static void make_sound_tree(void)
{
    assert_int_equal(run_tool("rm", "-rf", "emu", "objects.dir").status, 0);
    scratch_text("page.md", page);
    for (size_t i = 0; i < COUNT_OF(sound_tree); i++)
        compile(&sound_tree[i]);
}

static command_result check_layers(void)
{
    return run_tool("sh", "-c", "\"$0\" page.md emu $(find objects.dir -name '*.o')",
                    formatted("%s/scripts/check-layers", SOURCE_DIR));
}

static void assert_refused(const char *message)
{
    const command_result result = check_layers();
    assert_int_equal(result.status, 1);
    assert_contains(result.err, message);
}

static void a_sound_tree_passes(void **state)
{
    (void)state;
    make_sound_tree();
    const command_result result = check_layers();
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
}

static void a_planted_fault_is_named(void **state)
{
    const struct planted *row = *state;
    make_sound_tree();
    compile(&row->source);
    assert_refused(row->message);
}

static void nothing_goes_unread(void **state)
{
    (void)state;
    make_sound_tree();
    assert_int_equal(run_tool("rm", "objects.dir/check/a.c.o", "emu/os/win16/win16.c").status, 0);
    assert_refused("check/a.c has no object file");
    assert_refused("the table names os/win16, which holds no source");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_tree_passes),
        cmocka_unit_test(nothing_goes_unread),
    };
    add_table_rows(a_planted_fault_is_named, faults, message);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}
