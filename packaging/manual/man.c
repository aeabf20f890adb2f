/* The sections of docs/everytick.1. */
#include "common/options/quantity.h"
#include "packaging/manual/parts.h"
#include "recorder/cli/commands.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* As roff: `code` becomes bold, and has the minus signs and quotes that a shell takes. */
static void print_text(const char *text)
{
    bool in_code = false;
    for (const char *c = text; *c; c++) {
        if (*c == '`')
            printf("%s", (in_code = !in_code) ? "\\fB" : "\\fR");
        else if (*c == '-' && in_code)
            printf("\\-");
        else if (*c == '\\')
            printf("\\e");
        else if (c == text && (*c == '.' || *c == '\''))
            printf("\\&%c", *c);
        else
            putchar(*c);
    }
}

static void print_code(const char *code)
{
    struct text text = { 0 };
    text_add(&text, "`%s`", code);
    print_text(text.chars);
}

static void print_paragraph(const char *text)
{
    print_text(text);
    printf(".\n");
}

void man_synopsis(void)
{
    for (const struct command *c = COMMANDS; c->name; c++) {
        if (!c->summary)
            continue;
        printf("\\fBeverytick%s%s\\fR%s", c->is_default ? "" : " ", c->is_default ? "" : c->name,
               c->scope == SCOPE_PLAIN ? "" : " [\\fIoptions\\fR]");
        printf(" ");
        for (const char *o = c->operands; *o; o++) {
            size_t name = strspn(o, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
            if (name)
                printf("\\fI%.*s\\fR", (int)name, o);
            else
                printf("%s%c", *o == '-' ? "\\" : "", *o);
            o += name ? name - 1 : 0;
        }
        printf("\n");
    }
}

void man_commands(void)
{
    for (const struct command *c = COMMANDS + 1; c->name; c++) {
        if (!c->summary)
            continue;
        printf(".TP\n.B %s\n", c->name);
        print_paragraph(c->manual);
    }
}

static void print_option(const struct option_spec *spec)
{
    printf(".TP\n");
    if (spec->letter)
        printf("\\fB\\-%c\\fR, ", spec->letter);
    printf("\\fB\\-\\-%s\\fR", spec->name);
    if (spec->value)
        printf(" \\fI%s\\fR", spec->value);
    printf("\n");
    print_paragraph(help_manual(spec).chars);
}

void man_options(void)
{
    for (const struct option_spec *spec = OPTION_TABLE; spec->name; spec++) {
        if (spec->heading)
            printf(".SS %s\n", spec->heading);
        print_option(spec);
    }
    print_option(&VERSION_OPTION);
}

static void print_share_in_all(const struct event_kind_info *k)
{
    struct quantity_text with = quantity_text(k->all_with_bpf, k->unit);
    struct quantity_text without = quantity_text(k->all_without_bpf, k->unit);
    if (!k->all_with_bpf && !k->all_without_bpf)
        printf("It is not in \\fBall\\fR.\n");
    else if (k->all_with_bpf == k->all_without_bpf)
        printf("\\fBall\\fR has it at %s.\n", with.text);
    else if (k->all_with_bpf && k->all_without_bpf)
        printf("\\fBall\\fR has it at %s where BPF is allowed, and else at %s.\n", with.text,
               without.text);
    else
        printf("\\fBall\\fR has it at %s, but only where BPF is %sallowed.\n",
               k->all_with_bpf ? with.text : without.text, k->all_with_bpf ? "" : "not ");
}

void man_events(void)
{
    for (const struct event_kind_info *k = EVENT_KINDS; k < EVENT_KINDS + EVENT_KIND_COUNT; k++) {
        if (!k->description)
            continue;
        printf(".TP\n.B %s\n", k->name);
        print_paragraph(help_event(k).chars);
        const char *interval = help_interval(k);
        printf("Its interval is %c%s: %s by default", tolower((unsigned char)*interval),
               interval + 1, quantity_text(k->default_interval, k->unit).text);
        if (k->least_interval)
            printf(", and %s at least", quantity_text(k->least_interval, k->unit).text);
        printf(".\n");
        print_share_in_all(k);
    }
}

static void print_words(const char *const *words)
{
    for (size_t i = 0; words[i]; i++) {
        printf("%s", i ? ", " : "");
        print_code(words[i]);
    }
}

void man_formats(void)
{
    for (enum output_format format = OUTPUT_FORMAT_FIRST; format < OUTPUT_FORMAT_END; format++) {
        const struct format_info *info = format_info(format);
        printf(".TP\n");
        print_words(info->names);
        printf("\n");
        print_paragraph(info->description);
        printf("%sChosen by ", info->holds_one_event ? "It holds one event.\n" : "");
        print_words(info->extensions);
        printf(".\n");
    }
}
