/* The same cases with Open Watcom's C library. Its own heap shows that they ask for nothing more.
 */
#include "cases.h"
#include "support/rows.h"

#include <string.h>

static void add_every_model(const char *heap)
{
    for (const char *model = "smclh"; *model != '\0'; model++) {
        add_contract_cases(formatted("contract-stock-%s-dos-%c.exe", heap, *model));
        if (*model == 'h')
            continue;
        add_contract_cases(formatted("contract-stock-%s-win16-%c.exe", heap, *model));
        /* With near data, Open Watcom's heap takes the stack to be in DGROUP, and crashes. */
        if (strcmp(heap, "watcom") != 0 || *model == 'c' || *model == 'l')
            add_contract_cases(formatted("%s_%c.dll", heap, *model));
    }
}

/* The cases are listed by the programs themselves, so without those there is nothing to name. */
static void the_programs_were_built(void **state)
{
    (void)state;
    stock_image_path("contract-stock-watcom-dos-s.exe");
}

int main(void)
{
    add_row(the_programs_were_built, NULL, "with Open Watcom's C library");
    if (HAVE_WATCOM) {
        add_every_model("watcom");
        add_every_model("fast");
        add_every_model("debug");
    }
    return run_rows();
}
