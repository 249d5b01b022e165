# The stack need not be in DGROUP.
set(options -os -zu)
