RECORDER_LIBS += -lunistring

# pprof's messages, as C from protobuf-c.
PPROF_OBJECT = $(BUILD)/obj/gen/pprof.pb-c.o
RECORDER_OBJECTS += $(PPROF_OBJECT)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: converters/pprof/%.proto | $(PACKAGES_CHECKED)
	$(call step,PROTOC,$<)
	protoc-c --proto_path=converters/pprof --c_out=$(BUILD)/gen $<

$(PPROF_OBJECT): $(BUILD)/gen/pprof.pb-c.c
	$(call step,CC,$<)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/obj/converters/pprof/write.o $(BUILD)/obj/tests/unit/event_kinds_test.o: \
	$(BUILD)/gen/pprof.pb-c.h

$(BUILD)/unit/formats_memory_test: UNIT_FLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

# `make bench-convert` times convert on a million samples, against jfrconv if it is there.
.PHONY: bench-convert
bench-convert: $(RECORDER) $(BUILD)/bench/convert_input
	$(PYTHON) tests/bench/convert.py --build $(BUILD) $(RECORDING)

$(BUILD)/bench/convert_input: $(BUILD)/obj/tests/bench/convert_input.o $(BUILD)/obj/everytick.a
	$(call step,LINK,$@)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ $(RECORDER_LIBS)
