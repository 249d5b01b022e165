/* Keeping the start of the latest call from the host, so that a failed test can be debugged. */

#include "debug/debugger.h"

typedef struct keeper {
    emu16 *machine;
    emu16_observer observer;
    emu16_snapshot *snapshot;
    bool is_rewound;
} keeper;

static const char keeper_key;

static void save(void *context)
{
    keeper *k = context;
    if (k->is_rewound)
        return;
    emu16_free_snapshot(k->snapshot);
    k->snapshot = emu16_take_snapshot(k->machine);
}

static void destroy(void *object)
{
    emu16_free_snapshot(((keeper *)object)->snapshot);
}

emu16_status emu16_keep_last_call(emu16 *m)
{
    keeper *k = machine_attached(m, &keeper_key);
    if (k == NULL && (k = machine_attach(m, &keeper_key, sizeof *k, destroy)) == NULL)
        return EMU16_NO_MEMORY;
    emu16_remove_observer(m, &k->observer);
    *k = (keeper){m, {.called = save, .context = k}, k->snapshot, false};
    save(k);
    if (k->snapshot == NULL)
        return EMU16_NO_MEMORY;
    /*
     * Restoring in live mode empties the journal, so that this test does not replay the file and
     * console effects of an earlier one.
     */
    machine_set_effects(m, MACHINE_EFFECTS_LIVE);
    (void)emu16_restore(m, k->snapshot);
    machine_set_effects(m, MACHINE_EFFECTS_JOURNAL);
    return emu16_add_observer(m, &k->observer);
}

emu16_status emu16_debug_last_call(emu16 *m, FILE *in, FILE *out)
{
    keeper *k = machine_attached(m, &keeper_key);
    if (k == NULL || k->snapshot == NULL)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "no call was kept; see emu16_keep_last_call");
    k->is_rewound = true;
    (void)emu16_restore(m, k->snapshot);
    emu16_debugger *d = emu16_create_debugger(m, NULL);
    const emu16_status status =
        d != NULL ? emu16_debug_prompt(d, in, out) : emu16_last_error(m)->code;
    emu16_destroy_debugger(d);
    return status;
}
