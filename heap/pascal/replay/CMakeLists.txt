replay_image(pascal FOR dos-l dos-s SOURCES main.c HEAP16)
