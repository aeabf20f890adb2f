# The agent with which the tests put every method of a program through the rewriter.
REWRITER_SOURCES = $(wildcard jvm/bytecode/*.c) common/array.c
$(BUILD)/test-apps/libwrapall.so: $(REWRITER_SOURCES) $(wildcard jvm/bytecode/*.h)
$(BUILD)/test-apps/libwrapall.so: APP_FLAGS = $(REWRITER_SOURCES)
