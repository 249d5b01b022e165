replay_image(debug FOR dos-l win16-l SOURCES main.c HEAP16 KEEP heap16_debug_shutdown_)
