RECORDER_LIBS += -lcsv -lexpat

# The demo's service needs only a JDK. The two on Tomcat are built where Debian's jars are.
TOMCAT_JARS = $(addprefix /usr/share/java/,tomcat10-embed-core.jar jakarta-annotation-api.jar \
	h2.jar)

test-apps: $(BUILD)/test-apps/shop.stamp
ifeq ($(wildcard $(TOMCAT_JARS)),$(TOMCAT_JARS))
test-apps: $(BUILD)/test-apps/tomcat.stamp
endif

$(BUILD)/test-apps/shop.stamp: $(wildcard test-apps/shop/*.java)
	$(call step,JAVAC,test-apps/shop)
	$(APPS_JAVAC) $(APPS_RELEASE_8) -d $(APPS) $^
	touch $@

$(BUILD)/test-apps/tomcat.stamp: $(wildcard test-apps/tomcat/*.java) $(BUILD)/test-apps/shop.stamp
	$(call step,JAVAC,test-apps/tomcat)
	$(APPS_JAVAC) --release 11 -cp $(APPS)$(subst $() ,,$(TOMCAT_JARS:%=:%)) -d $(APPS) \
		$(filter %.java,$^)
	touch $@

$(BUILD)/unit/analysis_memory_test: UNIT_FLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

.PHONY: bench-analysis
bench-analysis: $(BUILD)/obj/tests/bench/analysis_bench.o $(BUILD)/obj/everytick.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $(BUILD)/$@ $^ $(RECORDER_LIBS) -lcmocka
	$(BUILD)/$@
