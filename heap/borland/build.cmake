set(systems win16)
