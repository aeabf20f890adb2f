#include "recorder/cli/help.h"

#include "common/options/table.h"

#include <stdio.h>
#include <string.h>

enum {
    HELP_COLUMN = 25,
    SUMMARY_COLUMN = 32
};

static void print_option(const struct option_spec *spec)
{
    int used = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
    used += printf("--%s %s", spec->name, spec->value ? spec->value : "");
    for (const char *line = spec->help; *line; used = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - used, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_options(enum option_scope scope)
{
    const char *heading = NULL;
    for (const struct option_spec *spec = OPTION_TABLE; spec->name; spec++) {
        if (spec->heading)
            heading = spec->heading;
        if (!(spec->scopes & scope))
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        print_option(spec);
    }
}

void help_overview(const struct command *commands)
{
    printf("everytick: a profiler for the CPU, waiting and GC time of a JVM\n\nUsage:\n");
    for (const struct command *c = commands; c->name; c++) {
        if (!c->summary)
            continue;
        int used = printf("  everytick %s %s", c == commands ? "[options]" : c->name, c->operands);
        printf("%*s%s\n", SUMMARY_COLUMN - used, "", c->summary);
    }
    printf("\nPID may also be the name of a main class or jar.\n"
           "'everytick COMMAND --help' lists the options of a command.\n");
    print_options(commands->scope);
    printf("  -v, %-*s%s\n", HELP_COLUMN - 6, "--version", "show the version");
    printf("\nExamples:\n"
           "  everytick -d 10 -f cpu.html 4242\n"
           "  everytick -e all --span auto -f report.html OrderService\n"
           "  everytick run -e cpu,wall -f startup.html -- java -jar app.jar\n"
           "  everytick start --loop 1m --keep 60 -f 'app-%%t.jfr' 4242\n"
           "  java -agentpath:/path/to/libeverytick.so=start,event=cpu,file=cpu.html ...\n");
}

void help_command(const struct command *command)
{
    printf("everytick %s: %s\n\nUsage: everytick %s %s%s\n", command->name, command->summary,
           command->name, command->scope == SCOPE_PLAIN ? "" : "[options] ", command->operands);
    print_options(command->scope);
}
