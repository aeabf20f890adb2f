# The report page is bundled into one file, which html/payload.c embeds.
ESBUILD ?= esbuild
VIEWER_PAGE = $(BUILD)/gen/viewer.html

$(VIEWER_PAGE): $(wildcard converters/html/viewer/*.* converters/html/viewer/*/*.*) tsconfig.json
	$(call step,BUNDLE,converters/html/viewer)
	ESBUILD='$(ESBUILD)' converters/html/viewer/bundle.sh >$@

$(BUILD)/obj/converters/html/payload.o: $(VIEWER_PAGE)
$(BUILD)/obj/converters/html/payload.o: ALL_CFLAGS += -Wa,-I$(dir $(VIEWER_PAGE))

# `make bench-page` measures the page's size and speed on a very large profile.
.PHONY: bench-page
bench-page: $(BUILD)/bench/page node_modules/.package-lock.json
	node tests/bench/page.js $<

$(BUILD)/bench/page: $(BUILD)/obj/tests/bench/page.o $(BUILD)/obj/everytick.a
	$(call step,LINK,$@)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ $(RECORDER_LIBS)

# Writes the recordings that most browser tests open.
test-apps: $(BUILD)/test-apps/page-scenes
$(BUILD)/test-apps/page-scenes: $(call objects,tests/browser/*.c) $(BUILD)/obj/tests/unit/scene.o \
		$(filter-out %/main.o,$(RECORDER_OBJECTS))
	$(call step,LINK,$@)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ $(RECORDER_LIBS) -lcmocka
