; heap16_origin is offset 0 of whichever segment DS holds.
        public  _heap16_origin
_heap16_origin equ 0
        end
