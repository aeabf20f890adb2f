# pprof's messages, as C from protobuf-c.
PPROF_OBJECT = $(BUILD)/obj/gen/pprof.pb-c.o
RECORDER_OBJECTS += $(PPROF_OBJECT)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: converters/%.proto | $(PACKAGES_CHECKED)
	$(call step,PROTOC,$<)
	protoc-c --proto_path=converters --c_out=$(BUILD)/gen $<

$(PPROF_OBJECT): $(BUILD)/gen/pprof.pb-c.c
	$(call step,CC,$<)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/obj/converters/pprof_write.o: $(BUILD)/gen/pprof.pb-c.h
