#include "names.h"

int main(void)
{
    NamesAdd("Ada");
    if (NamesAdd("Grace") != 2)
        return 1;
    NamesClear();
    return 0;
}
