/* The files that gdb asks the target for. None of them is a file of the host's. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "debug/gdb.h"
#include "debug/gdb_dwarf.h"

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
    SECTION_INFO,
    SECTION_ABBREVIATIONS,
    SECTION_LINES,
    SECTION_UNWINDING,
    SECTION_NAMES,
    SECTION_COUNT
};

static const char *const section_names[SECTION_COUNT] = {"",
                                                         ".text",
                                                         ".data",
                                                         ".symtab",
                                                         ".debug_info",
                                                         ".debug_abbrev",
                                                         ".debug_line",
                                                         ".debug_frame",
                                                         ".strtab"};

typedef struct elf_file {
    emu16 *machine;
    text_buffer contents[SECTION_COUNT];
} elf_file;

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
    elf_file *table = context;
    Elf32_Sym entry = {.st_name = (Elf32_Word)table->contents[SECTION_NAMES].size,
                       .st_info =
                           ELF32_ST_INFO(STB_GLOBAL, symbol->is_code ? STT_FUNC : STT_OBJECT),
                       .st_shndx = symbol->is_code ? SECTION_CODE : SECTION_DATA};
    if (emu16_resolve(table->machine, symbol->address, &entry.st_value)) {
        entry.st_size = extent_of(table->machine, symbol);
        text_append(&table->contents[SECTION_SYMBOLS], &entry, sizeof entry);
        text_append(&table->contents[SECTION_NAMES], symbol->name, strlen(symbol->name) + 1);
    }
    return true;
}

/* gdb ends a backtrace at the function that holds the entry point. */
static emu16_address outermost_function(emu16 *m)
{
    emu16_far frames[MAX_FRAMES];
    const emu16_far code = frames[emu16_backtrace(m, frames, COUNT_OF(frames)) - 1];
    emu16_address address = 0;
    return emu16_resolve(m, code, &address) ? address - emu16_locate(m, code).offset : 0;
}

static void make_symbol_file(const emu16_debugger *d, text_buffer *file)
{
    elf_file elf = {.machine = d->machine};
    text_buffer *contents = elf.contents;
    Elf32_Shdr sections[SECTION_COUNT] = {
        [SECTION_CODE] = {.sh_type = SHT_NOBITS,
                          .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                          .sh_size = CPU_GUEST_MEMORY_SIZE},
        [SECTION_DATA] = {.sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_WRITE},
        [SECTION_SYMBOLS] = {.sh_type = SHT_SYMTAB,
                             .sh_link = SECTION_NAMES,
                             .sh_info = 1,
                             .sh_entsize = sizeof(Elf32_Sym)},
        [SECTION_NAMES] = {.sh_type = SHT_STRTAB}};
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        sections[i].sh_name = (Elf32_Word)contents[SECTION_NAMES].size;
        text_append(&contents[SECTION_NAMES], section_names[i], strlen(section_names[i]) + 1);
    }
    text_append(&contents[SECTION_SYMBOLS], &(Elf32_Sym){0}, sizeof(Elf32_Sym));
    machine_each_symbol(d->machine, put_symbol, &elf);
    gdb_put_debug_info(d, &contents[SECTION_INFO], &contents[SECTION_ABBREVIATIONS],
                       &contents[SECTION_LINES]);
    gdb_put_unwinding(&contents[SECTION_UNWINDING]);

    const Elf32_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_NONE,
        .e_version = EV_CURRENT,
        .e_entry = outermost_function(d->machine),
        .e_shoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf32_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = SECTION_NAMES};
    Elf32_Off offset = sizeof header + sizeof sections;
    for (size_t i = SECTION_CODE; i < SECTION_COUNT; i++) {
        sections[i].sh_type = sections[i].sh_type != SHT_NULL ? sections[i].sh_type : SHT_PROGBITS;
        sections[i].sh_offset = offset;
        sections[i].sh_size += (Elf32_Word)contents[i].size;
        offset += (Elf32_Off)contents[i].size;
    }
    file->size = 0;
    text_append(file, &header, sizeof header);
    text_append(file, sections, sizeof sections);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (contents[i].size != 0)
            text_append(file, contents[i].bytes, contents[i].size);
        free(contents[i].bytes);
    }
}

static const char *open_file(gdb_session *s, const char *arguments)
{
    char name[2 * sizeof SYMBOL_FILE_NAME] = "";
    uint8_t path[sizeof SYMBOL_FILE_NAME] = "";
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(arguments, ","), arguments);
    if (!gdb_read_bytes(name, path, sizeof path - 1) ||
        memcmp(path, SYMBOL_FILE_NAME, sizeof path) != 0)
        return "F-1,2"; /* ENOENT */
    make_symbol_file(s->debugger, &s->symbol_file);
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
