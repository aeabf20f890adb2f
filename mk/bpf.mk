# The BPF programs are compiled once, for any kernel, and embedded in the recorder.
CLANG ?= clang
BPF_CFLAGS = -target bpf -std=gnu11 -O2 -g $(WARNINGS) -I. \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

$(BUILD)/obj/%.bpf.o: %.bpf.c $(wildcard native/bpf/kernel_*.h) native/kernel_record.h \
		| $(PACKAGES_CHECKED)
	$(call step,BPF,$<)
	$(CLANG) $(BPF_CFLAGS) -fdebug-compilation-dir=. -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/tracer.skel.h: $(BUILD)/obj/native/bpf/tracer.bpf.o
	$(call step,GEN,$@)
	$(BPFTOOL) gen skeleton $< name tracer_bpf > $@

$(BUILD)/obj/native/bpf/tracer.o: $(BUILD)/gen/tracer.skel.h
