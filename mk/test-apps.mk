# `make test-apps` compiles the programs that the tests profile into $(APPS), which is both their
# class path and their library path. A folder with rules of its own adds its target to `test-apps`.
APPS = $(BUILD)/test-apps
# The newest JDK compiles for all of them.
APPS_JAVAC = $(lastword $(JAVA_HOME) $(JDKS))/bin/javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC \
	-encoding UTF-8 -g -Xlint:-options
APPS_RELEASE_8 = $(if $(filter-out 8,$(filter-out /%,$(JDKS))),--release 8,-source 8 -target 8)

JAVA8_APPS = $(wildcard test-apps/*.java test-apps/stress/*.java)
JAVA21_APPS = $(if $(filter 21 25,$(JDKS)),$(wildcard test-apps/java21/*.java))
NATIVE_APPS = $(patsubst test-apps/native/%.c,$(APPS)/lib%.so,$(wildcard test-apps/native/*.c))

.PHONY: test-apps
test-apps: $(APPS)/java8.stamp $(if $(JAVA21_APPS),$(APPS)/java21.stamp) $(NATIVE_APPS)

$(APPS)/java8.stamp: $(JAVA8_APPS)
	$(call step,JAVAC,test-apps)
	$(APPS_JAVAC) $(APPS_RELEASE_8) -d $(APPS) $^
	touch $@

$(APPS)/java21.stamp: $(JAVA21_APPS) $(APPS)/java8.stamp
	$(call step,JAVAC,test-apps/java21)
	$(APPS_JAVAC) --release 21 -cp $(APPS) -d $(APPS) $(JAVA21_APPS)
	touch $@

# Set APP_FLAGS on one library for its own options: $(APPS)/libzip.so: APP_FLAGS = -lz
$(APPS)/lib%.so: test-apps/native/%.c
	$(call step,CC,$<)
	$(CC) $(ALL_CPPFLAGS) -std=gnu11 $(WARNINGS) -O2 -g -fPIC -shared -pthread -o $@ $< \
		-ldl $(APP_FLAGS)

# Classes that --span must leave as it found them. They have parameter names, as frameworks ask.
test-apps: $(APPS)/rewriting.stamp
$(APPS)/rewriting.stamp: $(wildcard test-apps/rewriting/*.java test-apps/rewriting/*/*.java) \
		test-apps/Orders.java | $(APPS)/java8.stamp
	$(call step,JAVAC,test-apps/rewriting)
	$(APPS_JAVAC) $(APPS_RELEASE_8) -parameters -cp $(APPS) -d $(APPS) test-apps/rewriting/*.java
	$(if $(filter 17 21 25,$(JDKS)),$(APPS_JAVAC) --release 17 -parameters -cp $(APPS) -d $(APPS) \
		test-apps/rewriting/java17/*.java)
	touch $@
