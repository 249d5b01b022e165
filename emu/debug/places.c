/* Reading the places that commands take: expressions, lines and functions. */
#include <string.h>
#include <strings.h>

#include "debug/value.h"

typedef struct line_search {
    const char *file;
    uint32_t line;
    bool has_file;
    machine_line best;
} line_search;

/* True if `wanted` is the end of `path`, starting at a folder or file name, in any case. */
static bool is_file(const char *path, const char *wanted)
{
    const size_t length = strlen(path);
    if (strlen(wanted) > length)
        return false;
    const char *tail = path + length - strlen(wanted);
    return strcasecmp(tail, wanted) == 0 && (tail == path || strchr("/\\:", tail[-1]) != NULL);
}

static bool consider_line(void *context, const machine_line *line)
{
    line_search *search = context;
    if (!is_file(line->file, search->file))
        return true;
    search->has_file = true;
    if (line->line >= search->line && (search->best.file == NULL || line->line < search->best.line))
        search->best = *line;
    return true;
}

/* The first code of that line, or of the next that has any. NULL is the current file. */
static emu16_far find_line(request *r, const char *file, uint32_t line)
{
    if (file == NULL)
        file = emu16_locate(r->machine, scope_frame(r)->code).file;
    line_search search = {.file = file, .line = line};
    if (file != NULL)
        machine_each_line(r->machine, consider_line, &search);
    if (file == NULL)
        refuse(r, "there is no source here; give FILE:LINE");
    else if (!search.has_file)
        refuse(r, "no lines are known for %s; build it with debug information", file);
    else if (search.best.file == NULL)
        refuse(r, "%s has no code at line %u or after it", file, line);
    return search.best.address;
}

/* FILE:LINE. False, with nothing read, if something else comes next. */
static bool parse_file_line(request *r, emu16_far *code)
{
    char word[512];
    const size_t length = strcspn(skip_spaces(r), " \t\r\n,=");
    (void)snprintf(word, sizeof word, "%.*s", (int)length, r->rest);
    char *colon = strrchr(word, ':');
    uint64_t line;
    if (colon == NULL || memchr(word, '.', (size_t)(colon - word)) == NULL ||
        !read_digits(colon + 1, strlen(colon + 1), 10, &line) || line > UINT32_MAX)
        return false;
    *colon = '\0';
    r->rest += length;
    *code = find_line(r, word, (uint32_t)line);
    return true;
}

value parse_place_value(request *r)
{
    emu16_far code;
    if (!has_operand(r))
        refuse(r, "a place is missing: a symbol, seg:off or FILE:LINE");
    return parse_file_line(r, &code) ? value_of_address(code) : parse_object(r);
}

emu16_far place_of_value(request *r, value v)
{
    const bool is_object =
        v.home != HOME_NONE && (v.home != HOME_REGISTERS || v.type != &type_plain_word);
    return value_pointer(r, is_object ? value_address_of(r, v) : v);
}

emu16_far parse_place(request *r)
{
    return place_of_value(r, parse_place_value(r));
}

/* ---- Functions by their names in the source ---- */

typedef struct function_search {
    emu16 *machine;
    char name[256];
    const char *parameters; /* from the opening parenthesis on, or NULL for any */
    bool is_loose;          /* the class may be left out, and letter case is ignored */
    code_places found;
} function_search;

/* Parameters are compared without their spaces, and without the words that sources leave out. */
static const char *skip_noise(const char *text, const char *start)
{
    static const char *const noise[] = {"far",   "near", "const", "signed", "struct",
                                        "class", "enum", "union", "void"};
    for (size_t i = 0; i < COUNT_OF(noise); i++) {
        text += strspn(text, " ");
        const size_t length = strlen(noise[i]);
        if (strncmp(text, noise[i], length) == 0 && !is_name_character(text[length]) &&
            (text == start || !is_name_character(text[-1]))) {
            text += length;
            i = SIZE_MAX;
        }
    }
    return text;
}

static bool has_parameters(const symbol_type *function, const char *wanted)
{
    if (function == NULL)
        return false;
    symbol_type bare = *function;
    const bool has_this = bare.member_count > 0 && bare.members[0].name != NULL &&
                          strcmp(bare.members[0].name, "this") == 0;
    bare.members += has_this;
    bare.member_count -= has_this;
    bare.target = &type_unknown;
    bare.name = NULL;
    const type_label own = type_name(&bare);
    const char *a = strchr(own.text, '(');
    const char *b = wanted;
    for (; a != NULL; a++, b++) {
        a = skip_noise(a, own.text);
        b = skip_noise(b, wanted);
        if (*a != *b || *a == '\0')
            return *a == *b;
    }
    return false;
}

static bool is_loosely_named(const char *own, const char *name)
{
    const size_t length = strlen(own);
    const char *tail = own + length - (strlen(name) < length ? strlen(name) : length);
    return tail != own ? strchr(":.", tail[-1]) != NULL && strcasecmp(tail, name) == 0
                       : strchr(own, '.') != NULL && strcasecmp(own, name) == 0;
}

static bool consider_function(void *context, const emu16_symbol *symbol)
{
    function_search *search = context;
    code_places *found = &search->found;
    if (!symbol->is_code ||
        !(search->is_loose ? is_loosely_named(symbol->name, search->name)
                           : strcmp(symbol->name, search->name) == 0) ||
        (search->parameters != NULL &&
         !has_parameters(variables_signature(search->machine, symbol->address),
                         search->parameters)))
        return true;
    if (found->count == 0 || found->places[found->count - 1] != symbol->address)
        found->places[found->count++] = symbol->address;
    return found->count < COUNT_OF(found->places);
}

/* The rest of the line, up to any condition, as the name of functions. */
static code_places parse_functions(request *r)
{
    function_search search = {.machine = r->machine};
    const char *condition = strstr(skip_spaces(r), " if ");
    size_t length = condition != NULL ? (size_t)(condition - r->rest) : strlen(r->rest);
    while (length > 0 && strchr(" \t\r\n", r->rest[length - 1]) != NULL)
        length--;
    (void)snprintf(search.name, sizeof search.name, "%.*s", (int)length, r->rest);
    machine_each_symbol(r->machine, consider_function, &search);

    char parameters[sizeof search.name];
    const char *call = strstr(search.name, "operator()");
    char *open = strchr(search.name + (call != NULL ? call - search.name + 10 : 0), '(');
    if (search.found.count == 0 && open != NULL) {
        search.parameters = memcpy(parameters, open, strlen(open) + 1);
        *open = '\0';
        machine_each_symbol(r->machine, consider_function, &search);
    }
    value hider;
    search.is_loose = true;
    if (search.found.count == 0 && !machine_has_symbol(r->machine, search.name, NULL))
        machine_each_symbol(r->machine, consider_function, &search);
    if (search.found.count == 0 && scope_find(r, search.name, &hider) &&
        hider.type == &type_address) {
        if (search.parameters != NULL)
            refuse(r, "no function %s is known to take %s", search.name, parameters);
        search.found.places[search.found.count++] = (emu16_far)hider.bits;
    }
    r->rest += search.found.count != 0 ? length : 0;
    return search.found;
}

code_places parse_code(request *r)
{
    code_places found = {.count = 1};
    const char *start = skip_spaces(r);
    const size_t length = strcspn(start, " \t\r\n");
    uint64_t line;
    if (strspn(start, "0123456789") == length && read_digits(start, length, 10, &line)) {
        r->rest += length;
        found.places[0] = find_line(r, NULL, line < UINT32_MAX ? (uint32_t)line : UINT32_MAX);
    } else if (!parse_file_line(r, &found.places[0])) {
        found = parse_functions(r);
    }
    for (size_t i = 0; i < found.count; i++)
        found.places[i] = frames_skip_prologue(r->machine, found.places[i]);
    if (found.count != 0)
        return found;
    const value v = parse_object(r);
    found.places[found.count++] = place_of_value(r, v);
    const emu16_symbol symbol = emu16_locate(r->machine, found.places[0]).symbol;
    if (memchr(start, ':', length) == NULL &&
        (v.home == HOME_MEMORY || (symbol.name != NULL && !symbol.is_code)))
        refuse(r, "%.*s is a variable; try \"watch %.*s\"", (int)length, start, (int)length, start);
    return found;
}
