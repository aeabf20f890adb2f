#include "jvm/attach/flags.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTIONS_FILE_LIMIT = 4 << 20,
    MAX_OPTIONS_FILES = 32
};

/* Strings one after another, as in a process's cmdline and environ. */
struct strings {
    char *data; /* with a NUL after the last */
    size_t size;
};

struct flag_search {
    const struct process *jvm;
    const char *name;
    struct jvm_flag found;
    int files;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char *next_string(const struct strings *list, const char *current)
{
    size_t next = current ? (size_t)(current - list->data) + strlen(current) + 1 : 0;
    return list->data && next < list->size ? list->data + next : NULL;
}

/* The launcher's options whose value is the next argument: see
 * java.base/share/native/libjli/java.c. */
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

/* The argument that follows the options of the java launcher. NULL if there is none. */
static const char *skip_options(const struct strings *arguments)
{
    const char *argument = next_string(arguments, next_string(arguments, NULL));
    while (argument && (argument[0] == '-' || argument[0] == '@')) {
        const char *next = next_string(arguments, argument);
        argument = next && takes_value(argument) ? next_string(arguments, next) : next;
    }
    return argument;
}

static bool is_java(const struct strings *arguments)
{
    return arguments->size > 0 && strcmp(basename(arguments->data), "java") == 0;
}

bool jvm_command_line(pid_t pid, char *out, size_t size)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    struct strings arguments = { 0 };
    arguments.data =
        file_read_whole(open(path, O_RDONLY | O_CLOEXEC), OPTIONS_FILE_LIMIT, &arguments.size);
    bool java = is_java(&arguments);
    out[0] = '\0';
    for (const char *argument = java ? skip_options(&arguments) : next_string(&arguments, NULL);
         argument; argument = next_string(&arguments, argument)) {
        size_t used = strlen(out);
        (void)snprintf(out + used, size - used, "%s%s", used ? " " : "", argument);
    }
    free(arguments.data);
    return java;
}

/* As Arguments::atojulong in hotspot/share/runtime/arguments.cpp. */
static uint64_t parse_size(const char *text)
{
    static const char UNITS[] = "kmgt";
    char *end = NULL;
    uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    const char *unit = *end ? strchr(UNITS, tolower((unsigned char)*end)) : NULL;
    return unit ? number << (10 * (unit - UNITS + 1)) : number;
}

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
    size_t length = strlen(search->name);
    if ((flag[0] == '+' || flag[0] == '-') && strcmp(flag + 1, search->name) == 0)
        search->found = (struct jvm_flag){ flag[0] == '+' ? FLAG_ON : FLAG_OFF, 0 };
    else if (starts_with(flag, search->name) && flag[length] == '=')
        search->found = (struct jvm_flag){ FLAG_ON, parse_size(flag + length + 1) };
    else if (starts_with(option, "-Xss") && strcmp(search->name, "ThreadStackSize") == 0)
        search->found = (struct jvm_flag){ FLAG_ON, parse_size(option + strlen("-Xss")) >> 10 };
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

char *jvm_variable(const struct process *jvm, const char *name)
{
    struct strings variables = { 0 };
    variables.data = process_read(jvm, "environ", &variables.size);
    const char *variable = next_string(&variables, NULL);
    while (variable && !(starts_with(variable, name) && variable[strlen(name)] == '='))
        variable = next_string(&variables, variable);
    char *value = variable ? strdup(variable + strlen(name) + 1) : NULL;
    free(variables.data);
    return value;
}

static void search_variable(struct flag_search *search, const char *name)
{
    char *value = jvm_variable(search->jvm, name);
    search_words(search, value);
    free(value);
}

/* In the order of Arguments::parse_vm_init_args, and of the launcher for JDK_JAVA_OPTIONS. */
struct jvm_flag jvm_flag(const struct process *jvm, const char *name)
{
    struct flag_search search = { .jvm = jvm, .name = name };
    search_variable(&search, "JAVA_TOOL_OPTIONS");
    search_variable(&search, "JDK_JAVA_OPTIONS");
    struct strings arguments = { 0 };
    arguments.data = process_read(jvm, "cmdline", &arguments.size);
    const char *end = is_java(&arguments) ? skip_options(&arguments) : NULL;
    for (const char *argument = NULL; (argument = next_string(&arguments, argument)) != end;)
        search_option(&search, argument);
    free(arguments.data);
    search_variable(&search, "_JAVA_OPTIONS");
    return search.found;
}
