# `make` builds build/bin/everytick and build/lib/libeverytick.so.
BUILD ?= build
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
CFLAGS ?= -O2 -g
ALL_CPPFLAGS = -D_GNU_SOURCE -DHASH_NONFATAL_OOM=1 -I. -isystem $(BUILD)/gen \
	-isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux $(CPPFLAGS)
WARNINGS = -Wall -Wextra -Werror
ALL_CFLAGS = -std=gnu11 $(WARNINGS) -fPIC -fvisibility=hidden \
	-ffunction-sections -fdata-sections $(CFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %.bpf.c,$(wildcard $(1))))
AGENT_OBJECTS = $(call objects,agent/*.c agent/*/*.c jvm/inside/*.c jvm/inside/*/*.c \
	native/*_sig.c common/*.c)
RECORDER_OBJECTS = $(call objects,recorder/*.c recorder/*/*.c jvm/outside/*.c native/*.c \
	native/*/*.c converters/*.c converters/*/*.c common/*.c)
RECORDER_LIBS = -lbpf -ldw -lelf -liberty -ljansson -lprotobuf-c -lz -lm -lpthread

# Commands are shown only with V=1. A recipe opens with $(call step,VERB,SUBJECT), which says what
# is being done and makes the target's folder.
$(V).SILENT:
step = @mkdir -p $(@D) && printf '  %-7s %s\n' '$(1)' '$(2)'
.DEFAULT_GOAL = all
.DELETE_ON_ERROR:
.PRECIOUS: $(BUILD)/obj/%.o

.PHONY: all clean
all: $(BUILD)/bin/everytick $(BUILD)/lib/libeverytick.so

include $(wildcard mk/*.mk)

$(BUILD)/bin/everytick: $(RECORDER_OBJECTS)
	$(call step,LINK,$@)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ $(RECORDER_LIBS)

$(BUILD)/lib/libeverytick.so: $(AGENT_OBJECTS)
	$(call step,LINK,$@)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,libeverytick.so \
		-Wl,-z,now,-z,nodelete,-z,defs,--gc-sections -o $@ $^ -ldl -lpthread -lrt

$(BUILD)/obj/%.o: %.c
	$(call step,CC,$<)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(sort $(AGENT_OBJECTS) $(RECORDER_OBJECTS) $(call objects,tests/*/*.c)))
