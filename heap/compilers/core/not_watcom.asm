; The reverse of watcom_only.asm.
        extrn   heap16_library_is_not_for_Open_Watcom:byte

        .data
        public  malloc_, calloc_, realloc_, free_, _fmalloc_, _nmalloc_
malloc_ label   byte
calloc_ label   byte
realloc_ label  byte
free_   label   byte
_fmalloc_ label byte
_nmalloc_ label byte
        dw      offset heap16_library_is_not_for_Open_Watcom

        end
