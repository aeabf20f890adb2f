#include "jvm/attach/jvms.h"

#include "common/array.h"
#include "native/process/process_files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    COUNTERS_LIMIT = 2 << 20, /* the largest -XX:PerfDataMemorySize */
    OPTIONS_FILE_LIMIT = 4 << 20,
    MAX_OPTIONS_FILES = 32
};

struct bytes {
    char *data; /* with a NUL after the last */
    size_t size;
};

struct survey {
    struct jvm_traits traits;
    char counters_path[PATH_MAX];
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void survey_mapping(void *context, const struct mapping *mapping)
{
    struct survey *survey = context;
    if (mapping->executable) {
        survey->traits.has_libjvm |= strcmp(mapping->name, "libjvm.so") == 0;
        survey->traits.openj9 |= starts_with(mapping->name, "libj9vm");
        survey->traits.musl |= starts_with(mapping->name, "ld-musl-");
        survey->traits.has_agent |= starts_with(mapping->name, "libeverytick");
    } else if (!mapping->deleted && strstr(mapping->path, "/hsperfdata_")) {
        /* A monitoring tool maps other JVMs' files too, but later, and so lower, than its own. */
        (void)snprintf(survey->counters_path, sizeof survey->counters_path, "%s", mapping->path);
    }
}

static struct bytes read_counters(const struct process *jvm, const struct survey *survey)
{
    struct bytes counters = { 0 };
    if (strtol(basename(survey->counters_path), NULL, 10) == jvm->inner_pid)
        counters.data = file_read_whole(process_open_regular(jvm, survey->counters_path),
                                        COUNTERS_LIMIT, &counters.size);
    return counters;
}

static size_t u32_at(const struct bytes *bytes, size_t offset)
{
    uint32_t value = 0;
    if (bytes->data && offset + sizeof value <= bytes->size)
        memcpy(&value, bytes->data + offset, sizeof value);
    return value;
}

/* The offset of a counter's value, or 0. */
static size_t find_counter(const struct bytes *counters, const char *name)
{
    enum {
        FIRST_ENTRY = 24,
        ENTRY_NAME = 4,
        ENTRY_DATA = 16,
        ENTRY_SIZE = 20
    };
    if (!counters->data || counters->size < FIRST_ENTRY ||
        memcmp(counters->data, "\xca\xfe\xc0\xc0", 4) != 0)
        return 0;
    for (size_t entry = u32_at(counters, FIRST_ENTRY); u32_at(counters, entry) >= ENTRY_SIZE;
         entry += u32_at(counters, entry)) {
        size_t name_at = entry + u32_at(counters, entry + ENTRY_NAME);
        size_t data_at = entry + u32_at(counters, entry + ENTRY_DATA);
        if (name_at < counters->size && data_at < counters->size &&
            strcmp(counters->data + name_at, name) == 0)
            return data_at;
    }
    return 0;
}

/* Follows the JVM's options in the order that it reads them: the last mention of a flag wins. */
struct flag_search {
    const struct process *jvm;
    bool disabled;
    int files;
};

static void search_words(struct flag_search *search, char *text);

// NOLINTNEXTLINE(misc-no-recursion): MAX_OPTIONS_FILES bounds it
static void search_file(struct flag_search *search, const char *path)
{
    char full[2 * PATH_MAX] = "";
    if (++search->files > MAX_OPTIONS_FILES ||
        (path[0] != '/' && readlinkat(search->jvm->proc_fd, "cwd", full, PATH_MAX) < 0))
        return;
    (void)snprintf(full + strlen(full), PATH_MAX, "/%s", path);
    char *text = file_read_whole(process_open_regular(search->jvm, full), OPTIONS_FILE_LIMIT, NULL);
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));)
        search_words(search, strsep(&line, "#"));
    free(text);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void search_option(struct flag_search *search, const char *option)
{
    const char *flag = starts_with(option, "-XX:") ? option + strlen("-XX:") : option;
    if ((flag[0] == '+' || flag[0] == '-') && strcmp(flag + 1, "DisableAttachMechanism") == 0)
        search->disabled = flag[0] == '+';
    else if (starts_with(option, "-XX:Flags=") || starts_with(option, "-XX:VMOptionsFile="))
        search_file(search, strchr(option, '=') + 1);
    else if (option[0] == '@')
        search_file(search, option + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void search_words(struct flag_search *search, char *text)
{
    for (const char *word; (word = strsep(&text, " \t\r\n\"'"));)
        search_option(search, word);
}

static char *next_string(const struct bytes *list, const char *current)
{
    size_t next = current ? (size_t)(current - list->data) + strlen(current) + 1 : 0;
    return list->data && next < list->size ? list->data + next : NULL;
}

static void search_variable(struct flag_search *search, const char *prefix)
{
    struct bytes variables = { 0 };
    variables.data = process_read(search->jvm, "environ", &variables.size);
    char *variable = next_string(&variables, NULL);
    while (variable && !starts_with(variable, prefix))
        variable = next_string(&variables, variable);
    if (variable)
        search_words(search, variable + strlen(prefix));
    free(variables.data);
}

static bool options_disable_attach(const struct process *jvm)
{
    struct flag_search search = { .jvm = jvm };
    search_variable(&search, "JAVA_TOOL_OPTIONS=");
    search_variable(&search, "JDK_JAVA_OPTIONS=");
    struct bytes arguments = { 0 };
    arguments.data = process_read(jvm, "cmdline", &arguments.size);
    for (const char *argument = NULL; (argument = next_string(&arguments, argument));)
        search_option(&search, argument);
    free(arguments.data);
    search_variable(&search, "_JAVA_OPTIONS=");
    return search.disabled;
}

struct thread_search {
    const struct process *jvm;
    bool service; /* seen so far, and /proc lists threads by age */
    bool found;
};

static void search_thread(void *context, pid_t tid)
{
    struct thread_search *search = context;
    char file[32];
    (void)snprintf(file, sizeof file, "task/%d/comm", tid);
    char *name = process_read(search->jvm, file, NULL);
    if (!name)
        return;
    search->found |= search->service &&
                     (starts_with(name, "VM Periodic") || starts_with(name, "Notification Th"));
    search->service |= starts_with(name, "Service Thread");
    free(name);
}

/*
 * HotSpot starts its notification thread, where it has one, when it is ready. Older JVMs end with
 * the periodic thread; newer ones start that early, before the service thread. A thread names
 * itself some time after its birth, so a name that is absent says nothing about the version.
 */
bool jvm_has_last_thread(const struct process *jvm)
{
    struct thread_search search = { .jvm = jvm };
    (void)process_each_thread(jvm, search_thread, &search);
    return search.found;
}

int jvm_examine(const struct process *process, struct jvm_traits *out)
{
    struct survey survey = { 0 };
    int rc = process_each_mapping(process, survey_mapping, &survey);
    *out = survey.traits;
    if (rc < 0 || !out->has_libjvm)
        return rc;

    struct bytes counters = read_counters(process, &survey);
    size_t created = find_counter(&counters, "sun.rt.createVmEndTime");
    size_t capabilities = find_counter(&counters, "sun.rt.jvmCapabilities");
    out->has_counters = counters.data != NULL;
    out->started = created && (u32_at(&counters, created) || u32_at(&counters, created + 4));
    out->attach_disabled =
        capabilities ? counters.data[capabilities] == '0' : options_disable_attach(process);
    free(counters.data);
    return 0;
}

static bool takes_value(const char *option)
{
    static const char *const options[] = {
        "-cp",
        "-classpath",
        "--class-path",
        "-p",
        "--module-path",
        "--add-modules",
        "--add-opens",
        "--add-exports",
        "--add-reads",
        "--source",
        "--patch-module",
        "--upgrade-module-path",
        "--limit-modules",
        "--enable-native-access",
    };
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        if (strcmp(option, options[i]) == 0)
            return true;
    }
    return false;
}

/* Takes what follows the launcher's options. Returns whether the launcher is called java. */
static bool command_from_arguments(pid_t pid, struct jvm_description *out)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    struct bytes arguments = { 0 };
    arguments.data =
        file_read_whole(open(path, O_RDONLY | O_CLOEXEC), OPTIONS_FILE_LIMIT, &arguments.size);
    const char *argument = next_string(&arguments, NULL);
    bool java = argument && strcmp(basename(argument), "java") == 0;
    if (java)
        argument = next_string(&arguments, argument);
    while (java && argument && (argument[0] == '-' || argument[0] == '@')) {
        const char *next = next_string(&arguments, argument);
        argument = next && takes_value(argument) ? next_string(&arguments, next) : next;
    }
    for (; argument; argument = next_string(&arguments, argument)) {
        size_t used = strlen(out->command);
        (void)snprintf(out->command + used, sizeof out->command - used, "%s%s", used ? " " : "",
                       argument);
    }
    free(arguments.data);
    return java;
}

static void finish_description(struct jvm_description *out)
{
    for (char *c = out->command; *c; c++) {
        if (iscntrl((unsigned char)*c))
            *c = '?';
    }
    (void)snprintf(out->main_class, sizeof out->main_class, "%.*s", (int)strcspn(out->command, " "),
                   out->command);
}

static void describe(const struct process *jvm, const struct survey *survey,
                     struct jvm_description *out)
{
    *out = (struct jvm_description){ .pid = jvm->pid, .uid = jvm->uid, .accessible = true };
    struct bytes counters = read_counters(jvm, survey);
    size_t command = find_counter(&counters, "sun.rt.javaCommand");
    if (command && counters.data[command])
        (void)snprintf(out->command, sizeof out->command, "%s", counters.data + command);
    else
        (void)command_from_arguments(jvm->pid, out);
    free(counters.data);
    finish_description(out);
}

void jvm_describe(const struct process *jvm, struct jvm_description *out)
{
    struct survey survey = { 0 };
    (void)process_each_mapping(jvm, survey_mapping, &survey);
    describe(jvm, &survey, out);
}

struct listing {
    ARRAY_OF(struct jvm_description) jvms;
    bool short_of_memory;
};

static void list_process(void *context, pid_t pid)
{
    struct listing *listing = context;
    struct process process;
    struct error ignored;
    struct survey survey = { 0 };
    int rc = process_open(pid, &process, &ignored);
    struct jvm_description jvm = { .pid = pid, .uid = process.uid };
    bool found = false;
    if (rc == 0) {
        (void)process_each_mapping(&process, survey_mapping, &survey);
        found = survey.traits.has_libjvm;
        if (found)
            describe(&process, &survey, &jvm);
        process_close(&process);
    } else if (rc == -EACCES) {
        found = command_from_arguments(pid, &jvm);
        finish_description(&jvm);
    }
    if (found && !ARRAY_PUSH(listing->jvms, jvm))
        listing->short_of_memory = true;
}

int jvms_list(struct jvm_description **out, size_t *count, struct error *err)
{
    struct listing listing = { 0 };
    int rc = process_each(list_process, &listing);
    if (rc < 0 || listing.short_of_memory) {
        free(listing.jvms.items);
        return error_set(err, rc < 0 ? rc : -ENOMEM, "cannot list the processes in /proc");
    }
    *out = listing.jvms.items;
    *count = listing.jvms.count;
    return 0;
}
