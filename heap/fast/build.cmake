# One code segment makes the heap's own calls near. DS is the heap's to manage: see machine.h.
set(options -oxs -zdp -zu)
if(model MATCHES "[mlh]")
    list(APPEND options -nt=HEAP16_TEXT)
endif()
