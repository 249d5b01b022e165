; DOS does not free a program's EMS, and atexit would miss _exit, abort and Ctrl-C. So this watches
; INT 21h for the program's exit, and takes over its terminate address for every other way to end.

PSP_TERMINATE   equ     0Ah

FRAME_TEXT      segment word public 'CODE'
        assume  cs:FRAME_TEXT, ds:nothing

handle          dw      0
owner           dw      0               ; the program's PSP
old_dos         dd      0
old_terminate   dd      0

; DX is the handle.
        public  heap16_os_free_ems_at_exit_
heap16_os_free_ems_at_exit_ proc far
        push    ds
        mov     cs:handle, dx
        mov     ah, 51h
        int     21h
        mov     cs:owner, bx
        mov     ds, bx
        les     ax, dword ptr ds:[PSP_TERMINATE]
        mov     word ptr cs:old_terminate, ax
        mov     word ptr cs:old_terminate + 2, es
        mov     word ptr ds:[PSP_TERMINATE], offset terminated
        mov     word ptr ds:[PSP_TERMINATE + 2], cs
        mov     ax, 3521h
        int     21h
        mov     word ptr cs:old_dos, bx
        mov     word ptr cs:old_dos + 2, es
        push    cs
        pop     ds
        mov     dx, offset dos_called
        mov     ax, 2521h
        int     21h
        pop     ds
        ret
heap16_os_free_ems_at_exit_ endp

; Frees the handle, and unhooks INT 21h unless the program has already put back an older handler.
release proc near
        mov     dx, cs:handle
        mov     ah, 45h
        int     67h
        mov     ax, 3521h
        int     21h
        mov     ax, es
        mov     dx, cs
        cmp     ax, dx
        jne     released
        lds     dx, cs:old_dos
        mov     ax, 2521h
        int     21h
released:
        ret
release endp

save_registers macro
        push    ax
        push    bx
        push    dx
        push    ds
        push    es
        endm

restore_registers macro
        pop     es
        pop     ds
        pop     dx
        pop     bx
        pop     ax
        endm

dos_called:
        pushf
        cmp     ah, 4Ch
        jne     pass_on
        save_registers
        mov     ah, 51h
        int     21h
        cmp     bx, cs:owner
        jne     is_a_child
        mov     ds, bx
        les     ax, cs:old_terminate
        mov     word ptr ds:[PSP_TERMINATE], ax
        mov     word ptr ds:[PSP_TERMINATE + 2], es
        call    release
is_a_child:
        restore_registers
pass_on:
        popf
        jmp     dword ptr cs:old_dos

; DOS comes here on its way to the parent. It has freed this memory, but nothing has used it since.
terminated:
        pushf
        save_registers
        call    release
        lds     dx, cs:old_terminate
        mov     ax, 2522h
        int     21h
        restore_registers
        popf
        jmp     dword ptr cs:old_terminate

FRAME_TEXT      ends
        end
