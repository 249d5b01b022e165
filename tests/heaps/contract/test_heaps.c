/* heap16's two malloc families keep the promises of Open Watcom's library reference. */
#include "cases.h"
#include "support/rows.h"

int main(void)
{
    static const char *const variants[] = {"dos-s", "dos-l", "win16-l"};

    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        add_contract_cases(formatted("contract-fast-%s.exe", variants[i]));
        add_contract_cases(formatted("contract-debug-%s.exe", variants[i]));
    }
    add_contract_cases("debugdll.dll");
    return run_rows();
}
