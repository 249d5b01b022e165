; The two ways in which a program's end reaches heap16_os_end.
        extrn   heap16_os_end_:proc

; A record for Open Watcom's table of finalisers. Other compilers' libraries use atexit.
ifndef HEAP16_FOREIGN
YIB     segment word public 'DATA'
YIB     ends
YI      segment word public 'DATA'
if @CodeSize
        db      1, 1                    ; a far routine, after destructors and the library's own
        dd      heap16_os_end_
else
        db      0, 1
        dw      heap16_os_end_, 0
endif
YI      ends
YIE     segment word public 'DATA'
YIE     ends
DGROUP  group   YIB, YI, YIE
endif

        .code
previous dd     0

; The earlier handler decides. It asks DOS to end the program by a far return with the carry set.
on_ctrl_c:
        push    bp
        mov     bp, sp
        clc
        pushf
        call    dword ptr cs:previous
        mov     sp, bp
        pop     bp
        jc      ending
        iret
ending: push    ds
        mov     ax, DGROUP
        mov     ds, ax
        call    heap16_os_end_
        pop     ds
        stc
        retf

; DOS restores this vector itself when the program ends.
        public  heap16_os_watch_ctrl_c_
heap16_os_watch_ctrl_c_ proc
        push    bx
        push    dx
        push    ds
        push    es
        mov     ax, 3523h
        int     21h
        mov     word ptr cs:previous, bx
        mov     word ptr cs:previous + 2, es
        push    cs
        pop     ds
        mov     dx, offset on_ctrl_c
        mov     ax, 2523h
        int     21h
        pop     es
        pop     ds
        pop     dx
        pop     bx
        ret
heap16_os_watch_ctrl_c_ endp

        end
