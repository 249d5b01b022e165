# Sets `engines` to what the command links for Unicorn and Capstone.
#
# Relocating their shared libraries, with some thirty other processors in them, takes twice as long
# as all the rest of a short run. So where their archives are installed, only the x86 parts go in.

option(EMU16_STATIC_ENGINES "Link the command to Unicorn's and Capstone's archives, if any" ON)

set(engines PkgConfig::EMU16_UNICORN PkgConfig::EMU16_CAPSTONE)
find_library(unicorn_archive libunicorn.a PATHS ${EMU16_UNICORN_LIBDIR} NO_DEFAULT_PATH NO_CACHE)
find_library(capstone_archive libcapstone.a PATHS ${EMU16_CAPSTONE_LIBDIR} NO_DEFAULT_PATH NO_CACHE)
if(NOT (EMU16_STATIC_ENGINES AND unicorn_archive AND capstone_archive))
    return()
endif()

# A processor stays out if its entry points, which nothing calls, are defined already.
set(unused "")
foreach(name aarch64 arm m68k mips mips64 mips64el mipsel ppc ppc64 riscv32 riscv64 s390x sparc
        sparc64 tricore)
    list(APPEND unused uc_init_${name} reg_read_${name} reg_write_${name})
endforeach()
foreach(name AArch64 ARM BPF EVM M680X M68K MOS65XX Mips PPC RISCV SH Sparc SystemZ TMS320C64x
        TRICORE WASM XCore)
    list(APPEND unused ${name}_global_init ${name}_option)
endforeach()
list(TRANSFORM unused REPLACE ".+" "LINKER:--defsym=\\0=uc_version")

add_library(emu16_engines INTERFACE)
# A linker older than the archives' assembler would relax their `push x@GOTPCREL` into a call.
target_link_options(emu16_engines INTERFACE ${unused} LINKER:--no-relax)
target_link_libraries(emu16_engines INTERFACE "${unicorn_archive}" "${capstone_archive}" m -pthread)
set(engines emu16_engines)
