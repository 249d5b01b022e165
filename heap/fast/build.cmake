# One code segment makes the heap's own calls near. DS is the heap's to manage: see machine.h.
set(options -os -zdp -zu)
if(model MATCHES "[mlh]")
    list(APPEND options -nt=HEAP16_TEXT)
endif()
if(system STREQUAL "win16")
    # The stack frames that -bt=windows gives each far function are of use in real mode only.
    list(APPEND options -bt=win16 -d__WINDOWS__)
endif()
