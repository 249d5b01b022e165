/* A resource table as Windows 3.0's compiler writes it, with the names in a resource. */
#include "image/ne_resources.h"
#include "support/support.h"

#define WORD(value) ((value)&0xFF), ((value) >> 8)
#define TYPE(number, count) WORD(0x8000 | (number)), WORD(count), 0, 0, 0, 0
#define ENTRY(number, start, size)                                                                 \
    WORD(start), WORD(size), 0, 0, WORD(0x8000 | (number)), 0, 0, 0, 0
#define OWN_TYPE 0x20

/* clang-format off */
static const uint8_t table_bytes[] = {
    WORD(0), /* places and sizes count bytes */
    TYPE(RT_MENU, 2), ENTRY(1, 0, 1), ENTRY(2, 1, 1),
    TYPE(OWN_TYPE, 1), ENTRY(7, 2, 1),
    TYPE(RT_NAME_TABLE, 1), ENTRY(1, 3, 25),
    WORD(0)};
static const uint8_t file_bytes[] = {
    'a', 'b', 'c',
    WORD(12), WORD(RT_MENU), WORD(0x8002), 0, 'M', 'A', 'I', 'N', 0,
    WORD(11), WORD(0x8000 | OWN_TYPE), WORD(7), 'M', 'A', 'P', 0, 0,
    WORD(0)};
/* clang-format on */

static const ne_span table = {table_bytes, sizeof table_bytes};
static const ne_span file = {file_bytes, sizeof file_bytes};

/* The one byte of that resource, or 0 if there is none. */
static uint8_t contents(ne_resource_id type, ne_resource_id name)
{
    const ne_span found = ne_resource_at(file, table, ne_find_resource(file, table, type, name));
    return found.bytes != NULL ? found.bytes[0] : 0;
}

static void names_are_found_through_the_name_table(void **state)
{
    (void)state;
    const ne_resource_id menu = {.number = RT_MENU};
    assert_int_equal(contents(menu, (ne_resource_id){.number = 1}), 'a');
    assert_int_equal(contents(menu, (ne_resource_id){.text = "Main"}), 'b');
    assert_int_equal(contents((ne_resource_id){.text = "map"}, (ne_resource_id){.number = 7}), 'c');
    assert_int_equal(contents(menu, (ne_resource_id){.text = "map"}), 0);
}

static void resources_are_counted_by_type(void **state)
{
    (void)state;
    assert_int_equal(ne_count_resources(table, RT_MENU), 2);
    assert_int_equal(ne_count_resources(table, RT_GROUP_ICON), 0);
    assert_int_equal(ne_count_resources((ne_span){0}, RT_MENU), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_found_through_the_name_table),
        cmocka_unit_test(resources_are_counted_by_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
