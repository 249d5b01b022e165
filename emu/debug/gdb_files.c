/* The files that gdb asks the target for. None of them is a file of the host's. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "debug/gdb.h"

#define SYMBOL_FILE_NAME "/emu16-guest"

#define REGISTER(name, bits, type) "<reg name='" name "' bitsize='" bits "' type='" type "'/>"
#define WORD(name) REGISTER(name, "32", "int32")
#define X87(name) REGISTER(name, "80", "i387_ext")

/* gdb insists on all of the 386's registers, even for an 8086. */
/* clang-format off */
static const char description[] =
    "<target><architecture>i8086</architecture><osabi>none</osabi>"
    "<feature name='org.gnu.gdb.i386.core'>"
    WORD("eax") WORD("ecx") WORD("edx") WORD("ebx")
    REGISTER("esp", "32", "data_ptr") WORD("ebp") WORD("esi") WORD("edi")
    REGISTER("eip", "32", "code_ptr") WORD("eflags")
    WORD("cs") WORD("ss") WORD("ds") WORD("es") WORD("fs") WORD("gs")
    X87("st0") X87("st1") X87("st2") X87("st3") X87("st4") X87("st5") X87("st6") X87("st7")
    WORD("fctrl") WORD("fstat") WORD("ftag") WORD("fiseg")
    WORD("fioff") WORD("foseg") WORD("fooff") WORD("fop")
    "</feature></target>";
/* clang-format on */

static size_t piece_size(size_t size, uint32_t offset, uint32_t wanted)
{
    const size_t left = offset < size ? size - offset : 0;
    const size_t most = wanted < GDB_PACKET_SIZE / 2 - 16 ? wanted : GDB_PACKET_SIZE / 2 - 16;
    return left < most ? left : most;
}

const char *gdb_answer_transfer(gdb_session *s, const char *request)
{
    const char *text = strncmp(request, "features:read:", 14) == 0    ? description
                       : strncmp(request, "exec-file:read:", 15) == 0 ? SYMBOL_FILE_NAME
                                                                      : NULL;
    if (text == NULL)
        return "";
    const char *range = strrchr(request, ':') + 1;
    uint32_t offset;
    uint32_t wanted;
    if (!gdb_read_number(&range, ',', &offset) || !gdb_read_number(&range, '\0', &wanted))
        return GDB_MALFORMED;
    const size_t size = piece_size(strlen(text), offset, wanted);
    gdb_reply(s, size != 0 ? "m" : "l");
    if (size != 0)
        gdb_reply_binary(s, text + offset, size);
    return "";
}

/* ---- The symbols as an ELF file. Its machine is EM_NONE, so gdb stays with i8086. ---- */

enum {
    SECTION_CODE = 1,
    SECTION_DATA,
    SECTION_SYMBOLS,
    SECTION_NAMES,
    SECTION_COUNT
};

static const char section_names[] = "\0.text\0.data\0.symtab\0.strtab";

typedef struct elf_symbols {
    emu16 *machine;
    text_buffer symbols, names;
} elf_symbols;

/* A map gives no sizes, so this searches for the first address that is not the symbol's. */
static uint32_t extent_of(emu16 *m, const emu16_symbol *symbol)
{
    uint32_t inside = 0;
    uint32_t outside = 0x10000U - emu16_offset_of(symbol->address);
    while (outside - inside > 1) {
        const uint32_t middle = (inside + outside) / 2;
        const emu16_symbol found = emu16_locate(m, symbol->address + middle).symbol;
        *(found.name != NULL && found.address == symbol->address ? &inside : &outside) = middle;
    }
    return outside;
}

static bool put_symbol(void *context, const emu16_symbol *symbol)
{
    elf_symbols *table = context;
    Elf32_Sym entry = {.st_name = (Elf32_Word)table->names.size,
                       .st_info =
                           ELF32_ST_INFO(STB_GLOBAL, symbol->is_code ? STT_FUNC : STT_OBJECT),
                       .st_shndx = symbol->is_code ? SECTION_CODE : SECTION_DATA};
    if (emu16_resolve(table->machine, symbol->address, &entry.st_value)) {
        entry.st_size = extent_of(table->machine, symbol);
        text_append(&table->symbols, &entry, sizeof entry);
        text_append(&table->names, symbol->name, strlen(symbol->name) + 1);
    }
    return true;
}

static void make_symbol_file(emu16 *m, text_buffer *file)
{
    elf_symbols table = {.machine = m};
    text_append(&table.symbols, &(Elf32_Sym){0}, sizeof(Elf32_Sym));
    text_append(&table.names, section_names, sizeof section_names);
    machine_each_symbol(m, put_symbol, &table);

    const Elf32_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_NONE,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf32_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = SECTION_NAMES};
    const Elf32_Off start = sizeof header + SECTION_COUNT * sizeof(Elf32_Shdr);
    const Elf32_Word symbols_size = (Elf32_Word)table.symbols.size;
    const Elf32_Shdr sections[SECTION_COUNT] = {
        [SECTION_CODE] = {1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, 0, start, CPU_GUEST_MEMORY_SIZE,
                          0, 0, 1, 0},
        [SECTION_DATA] = {7, SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 0, start, 0, 0, 0, 1, 0},
        [SECTION_SYMBOLS] = {13, SHT_SYMTAB, 0, 0, start, symbols_size, SECTION_NAMES, 1, 4,
                             sizeof(Elf32_Sym)},
        [SECTION_NAMES] = {21, SHT_STRTAB, 0, 0, start + symbols_size, (Elf32_Word)table.names.size,
                           0, 0, 1, 0}};
    file->size = 0;
    text_append(file, &header, sizeof header);
    text_append(file, sections, sizeof sections);
    text_append(file, table.symbols.bytes, table.symbols.size);
    text_append(file, table.names.bytes, table.names.size);
    free(table.symbols.bytes);
    free(table.names.bytes);
}

static const char *open_file(gdb_session *s, const char *arguments)
{
    char name[2 * sizeof SYMBOL_FILE_NAME] = "";
    uint8_t path[sizeof SYMBOL_FILE_NAME] = "";
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(arguments, ","), arguments);
    if (!gdb_read_bytes(name, path, sizeof path - 1) ||
        memcmp(path, SYMBOL_FILE_NAME, sizeof path) != 0)
        return "F-1,2"; /* ENOENT */
    make_symbol_file(s->debugger->machine, &s->symbol_file);
    return "F3";
}

static const char *read_file(gdb_session *s, const char *arguments)
{
    uint32_t handle;
    uint32_t wanted;
    uint32_t offset;
    if (!gdb_read_number(&arguments, ',', &handle) || !gdb_read_number(&arguments, ',', &wanted) ||
        !gdb_read_number(&arguments, '\0', &offset))
        return "F-1,16"; /* EINVAL */
    const size_t size = piece_size(s->symbol_file.size, offset, wanted);
    text_print(text_buffer_writer(&s->reply), "F%zx;", size);
    if (size != 0)
        gdb_reply_binary(s, s->symbol_file.bytes + offset, size);
    return "";
}

const char *gdb_answer_file(gdb_session *s, const char *request)
{
    if (strncmp(request, "open:", 5) == 0)
        return open_file(s, request + 5);
    if (strncmp(request, "pread:", 6) == 0)
        return read_file(s, request + 6);
    return strncmp(request, "close:", 6) == 0 || strncmp(request, "setfs:", 6) == 0 ? "F0" : "";
}
