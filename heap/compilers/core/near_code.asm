; Finds the C library's code model, by whether one of its functions returns near or far.
        extrn   _abs:far

_TEXT   segment word public 'CODE'
        public  heap16_has_near_code_
heap16_has_near_code_ proc far
        push    bx
        push    cx
        push    dx
        push    bp
        mov     bp, sp
        xor     ax, ax
        mov     bx, cs
        cmp     bx, seg _abs
        jne     done                    ; near code is all in this segment
        push    ax
        call    far ptr _abs
        lea     bx, [bp - 2]
        xor     ax, ax
        cmp     bx, sp
        je      done
        inc     ax                      ; it has left CS on the stack
done:   mov     sp, bp
        pop     bp
        pop     dx
        pop     cx
        pop     bx
        ret
heap16_has_near_code_ endp
_TEXT   ends

        end
