set(systems dos)
set(options -ox)
