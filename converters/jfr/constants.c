/* Threads, classes and stacks of a chunk's pools, put into the profile when first used. */
#include "converters/jfr/reader.h"
#include "converters/jfr/schema.h"

#include <ctype.h>
#include <stdio.h>

thread_id thread_of(struct jfr_reader *r, const struct record *record, enum field_name name)
{
    struct constant *constant = constant_of(record, name);
    if (!constant || constant->as == AS_THREAD)
        return constant ? constant->id : 0;
    struct record entry;
    get_constant(r, record, name, constant, &entry);
    uint64_t tid = number_of(&entry, F_osThreadId);
    uint64_t java_id = number_of(&entry, F_javaThreadId);

    /* Other tools' files may have been joined from several JVMs, whose keys then clash. */
    uint64_t key = number_of(record, name);
    thread_id id =
        key_set_add(&r->recording.threads,
                    r->chunk.own ? key : hash_mix(hash_mix(hash_mix(0, key), tid), java_id));
    if (!id || (id >= r->p->threads.count && profile_add_thread(r->p, 0, NULL) != id)) {
        r->p->out_of_memory = true;
        return 0;
    }
    string_id java_name = string_of(r, &entry, F_javaName);
    struct thread *thread = &r->p->threads.items[id];
    thread->name = java_name ? java_name : string_of(r, &entry, F_osName);
    thread->tid = (uint32_t)tid;
    thread->java_id = java_id;
    thread->is_java = !is_null(r, &entry, F_javaName);
    *constant = (struct constant){ constant->offset, id, AS_THREAD };
    return id;
}

static const char *primitive_name(char code)
{
    static const char codes[] = "ZBCSIJFD";
    static const char *const names[] = { "boolean", "byte", "char",  "short",
                                         "int",     "long", "float", "double" };
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? names[found - codes] : "";
}

/* "[Ljava/lang/String;" becomes "java.lang.String[]". */
static string_id source_name(struct profile *p, const char *name)
{
    size_t dimensions = strspn(name, "[");
    name += dimensions;
    if (dimensions)
        name = *name == 'L' ? name + 1 : primitive_name(*name);
    size_t length = strcspn(name, ";");
    char *text = malloc(length + 2 * dimensions + 1);
    if (!text) {
        p->out_of_memory = true;
        return 0;
    }
    for (size_t i = 0; i < length; i++)
        text[i] = name[i] == '/' && !isdigit((unsigned char)name[i + 1]) ? '.' : name[i];
    char *end = text + length;
    while (dimensions--)
        end = stpcpy(end, "[]");
    string_id id = profile_string_n(p, text, (size_t)(end - text));
    free(text);
    return id;
}

static string_id class_name(struct jfr_reader *r, const struct record *record, enum field_name name)
{
    const struct constant *constant = r->chunk.own ? constant_of(record, name) : NULL;
    struct record class;
    if (constant)
        get_constant(r, record, name, constant, &class);
    if (!constant || !(number_of(&class, F_modifiers) & CLASS_NAME_ESCAPED))
        return string_of(r, record, name);
    const char *text = chars_of(r, record, name);
    return profile_string(r->p, text + (*text == '_'));
}

frame_id class_of(struct jfr_reader *r, const struct record *record, enum field_name name)
{
    struct constant *constant = constant_of(record, name);
    if (!constant || constant->as == AS_CLASS)
        return constant ? constant->id : 0;
    string_id text =
        r->chunk.own ? class_name(r, record, name) : source_name(r->p, chars_of(r, record, name));
    frame_id id =
        text ? profile_frame(r->p, (struct frame){ .name = text, .type = FRAME_CLASS }) : 0;
    *constant = (struct constant){ constant->offset, id, AS_CLASS };
    return id;
}

static enum frame_type frame_type_of(struct jfr_reader *r, const struct record *entry,
                                     const struct record *method)
{
    const char *name = chars_of(r, entry, F_type);
    uint64_t modifiers = r->chunk.own ? number_of(method, F_modifiers) : 0;
    for (size_t type = 0; type < FRAME_TYPE_COUNT; type++)
        if (STORED_FRAME_TYPES[type].modifiers == modifiers &&
            (modifiers || strcmp(name, FRAME_TYPE_NAMES[STORED_FRAME_TYPES[type].key]) == 0))
            return type;
    return FRAME_JAVA;
}

static frame_id new_frame(struct jfr_reader *r, const struct record *entry)
{
    const struct constant *constant = constant_of(entry, F_method);
    if (!constant)
        return profile_mark(r->p, "[unknown]");
    struct record method;
    get_constant(r, entry, F_method, constant, &method);
    uint32_t line = (uint32_t)number_of(entry, F_lineNumber);
    struct frame frame = {
        .owner = class_name(r, &method, F_type),
        .name = string_of(r, &method, F_name),
        .signature = string_of(r, &method, F_descriptor),
        .line = line > INT32_MAX ? 0 : line,
        .type = frame_type_of(r, entry, &method),
    };
    if (strcmp(profile_text(r->p, frame.signature), NO_DESCRIPTOR) == 0)
        frame.signature = 0;
    /* To the JDK, a native frame is a Java method that was declared so. */
    if (!r->chunk.own && frame.type == FRAME_NATIVE && frame.signature)
        frame.type = FRAME_JAVA;
    return profile_frame(r->p, frame);
}

static frame_id frame_of(struct jfr_reader *r, const struct record *entry)
{
    struct jfr_chunk *chunk = &r->chunk;
    uint64_t method = number_of(entry, F_method);
    uint64_t line = number_of(entry, F_lineNumber);
    uint64_t type = number_of(entry, F_type);
    /* In all but odd files the three fit in one key, whose frame is then remembered. */
    line = (uint32_t)line > INT32_MAX ? 0 : (uint32_t)line;
    if (method >> 44 || line >> 16 || type >> 4)
        return new_frame(r, entry);
    uint32_t number = ARRAY_RESERVE(chunk->frames, chunk->frames.count + 1)
                          ? key_set_add(&chunk->frame_keys, method << 20 | line << 4 | type)
                          : 0;
    if (!number)
        return new_frame(r, entry);
    if (number > chunk->frames.count)
        chunk->frames.items[chunk->frames.count++] = new_frame(r, entry);
    return chunk->frames.items[number - 1];
}

static stack_id new_stack(struct jfr_reader *r, const struct record *trace)
{
    size_t depth;
    struct cursor c = structs_of(r, trace, F_frames, &depth);
    if (depth > LIMIT_STACK_DEPTH) {
        reader_refuse(r, "has a stack deeper than the limit of %d frames", LIMIT_STACK_DEPTH);
        return 0;
    }
    if (!ARRAY_RESERVE(r->path, depth)) {
        r->p->out_of_memory = true;
        return 0;
    }
    for (size_t i = 0; i < depth; i++) {
        struct record entry;
        get_record(r, &c, field_of(trace, F_frames)->type, &entry);
        r->path.items[i] = frame_of(r, &entry);
    }
    stack_id stack = 0;
    if (number_of(trace, F_truncated) && !r->chunk.own)
        stack = profile_stack(r->p, 0, profile_mark(r->p, "[truncated]"));
    while (depth)
        stack = profile_stack(r->p, stack, r->path.items[--depth]);
    return stack;
}

stack_id stack_of(struct jfr_reader *r, const struct record *record, enum field_name name)
{
    struct constant *constant = constant_of(record, name);
    if (!constant || constant->as == AS_STACK)
        return constant ? constant->id : 0;
    struct record trace;
    get_constant(r, record, name, constant, &trace);
    stack_id id = new_stack(r, &trace);
    *constant = (struct constant){ constant->offset, id, AS_STACK };
    return id;
}

struct event event_of(struct jfr_reader *r, const struct record *record)
{
    static const enum field_name classes[] = { F_objectClass, F_monitorClass, F_parkedClass };
    struct event event = {
        .time = start_of(r, record),
        .duration = timespan_of(r, record, F_duration),
        .count = 1,
        .thread = thread_of(r, record,
                            field_of(record, F_sampledThread) ? F_sampledThread : F_eventThread),
        .stack = stack_of(r, record, F_stackTrace),
    };
    for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
        if (field_of(record, classes[i]))
            event.stack = profile_stack(r->p, event.stack, class_of(r, record, classes[i]));
    return event;
}
