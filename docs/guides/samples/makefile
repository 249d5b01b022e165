test: words.exe
	words

words.exe: words.c
	$(COMPILE) words.c
