/* C++ names as each compiler encodes them, and as the linkers spell them out. */
#include "support/rows.h"
#include "support/support.h"
#include "symbols/names.h"

typedef struct spelling {
    const char *link_name, *name;
} spelling;

static const spelling spellings[] = {
    {"W?Parse$:Doc$F(PFARFI)I", "Doc::Parse"},
    {"W?$ct:Doc$n()_", "Doc::Doc"},
    {"W?$DT:Inner$:Outer$F()_", "Outer::Inner::~Inner"},
    {"W?$OJ:Doc$F(I)I", "Doc::operator+"},
    {"W?$nan(ui)pnv", "operator new[]"},
    {"W?Doc$:In$:0N()I", "Doc::In::Doc"},
    {"W?$CT:K$:In$:1:Doc$N()_", "Doc::In::In::K::K"},
    {"W?glob$FI", "glob"},
    {"int __far Doc::Parse( char __far *, int __far & )", "Doc::Parse"},
    {"char __far * __far List<int __near >::at( int ) const", "List::at"},
    {"int __far Doc::operator ()( void (__far *)( int ))", "Doc::operator()"},
    {"void __near * __near operator new []( int unsigned )", "operator new[]"},
    {"int __far Doc::count", "Doc::count"},
    {"@Doc@Parse$qnzcmi", "Doc::Parse"},
    {"@Doc@$bdtr$qv", "Doc::~Doc"},
    {"@Doc@$bcmp$qv", "Doc::operator~"},
    {"@%List$ti%@at$qi", "List::at"},
    {"@Doc@count", "Doc::count"},
    {"Doc::operator +(int)", "Doc::operator+"},
    {"Parse__3DocFPcRi", "Doc::Parse"},
    {"__ct__3DocNv", "Doc::Doc"},
    {"walk__Npc", "walk"},
    {"?Parse@Doc@@QACHPAD@Z", "Doc::Parse"},
    {"??1Doc@@QAC@XZ", "Doc::~Doc"},
    {"??2@YAPAXI@Z", "operator new"},
    {"?Put@Doc@@BFCXPEUNode@1@PEX@Z", "Doc::Put"},
    {"??0Doc@@REC@KI@Z", "Doc::Doc"},
    {"?Put@Doc@1@QACHXZ", "Doc::Doc::Put"},
    {"main", NULL},
    {"my__File", NULL},
    {"list__Find", NULL},
    {"__nheapbeg", NULL},
    {"@fastcall", NULL},
    {"@", NULL},
    {"W?$", NULL},
};

static void a_name_is_as_in_the_source(void **state)
{
    const spelling *row = *state;
    char name[NAME_SIZE_LIMIT];
    assert_int_equal(names_from_cxx(row->link_name, name), row->name != NULL);
    if (row->name != NULL)
        assert_string_equal(name, row->name);
}

static const struct convention_row {
    const char *link_name;
    emu16_convention convention;
} conventions[] = {{"?walk@@YAHH@Z", EMU16_CDECL},         {"?walk@@ZCHH@Z", EMU16_PASCAL},
                   {"??2@ZAPEXI@Z", EMU16_CDECL},          {"?Size@Doc@@QACHXZ", EMU16_PASCAL},
                   {"?Print@Doc@@REAXPFDZZ", EMU16_CDECL}, {"?Count@Doc@@TAHXZ", EMU16_CDECL},
                   {"??_0@YAXAAVDoc@@H@Z", EMU16_CDECL}};

static void microsofts_names_give_the_convention(void **state)
{
    const struct convention_row *row = *state;
    assert_int_equal(names_convention_of(row->link_name), row->convention);
}

int main(void)
{
    add_table_rows(a_name_is_as_in_the_source, spellings, link_name);
    add_table_rows(microsofts_names_give_the_convention, conventions, link_name);
    return run_rows();
}
