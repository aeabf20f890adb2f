#include "agent/probes/served/objects.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MEMBERS = 1 << 12,
    MAX_PROBES = 32,
    MAX_STEP = 256,
    MAX_TEXT = 512,
};

/* What a step means in one class. Each class loader may have its own copy of a server. */
struct member {
    _Atomic bool is_taken;
    _Atomic(const char *) step; /* set last */
    jweak class;
    void *id; /* a jfieldID or a jmethodID; NULL if the class has no such member */
};

struct objects {
    jclass string_class;
    struct member members[MEMBERS];
};

struct objects *objects_new(JNIEnv *jni)
{
    static jclass string_class;
    if (!string_class)
        string_class = probe_find_class(jni, "java/lang/String");
    struct objects *o = string_class ? calloc(1, sizeof *o) : NULL;
    if (o)
        o->string_class = string_class;
    return o;
}

void objects_free(struct objects *o, JNIEnv *jni)
{
    for (size_t i = 0; o && jni && i < MEMBERS; i++) {
        if (o->members[i].class)
            (*jni)->DeleteWeakGlobalRef(jni, o->members[i].class);
    }
    free(o);
}

static uint32_t hash_of(jobject object)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    jint hash = 0;
    return object && !(*jvmti)->GetObjectHashCode(jvmti, object, &hash) ? (uint32_t)hash : 0;
}

static void *look_up(JNIEnv *jni, jclass class, const char *step)
{
    char name[MAX_STEP];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(step, "="), step);
    char *descriptor = strchr(name, ':');
    *descriptor++ = '\0';
    void *id = descriptor[0] == '(' ? (void *)(*jni)->GetMethodID(jni, class, name, descriptor)
                                    : (void *)(*jni)->GetFieldID(jni, class, name, descriptor);
    return probe_threw(jni) ? NULL : id;
}

/*
 * An object can be in use while another thread still initializes its class, and a look-up would
 * wait for that thread: jni_GetFieldID in prims/jni.cpp.
 */
static bool is_initialized(jclass class)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    jint status = 0;
    return !(*jvmti)->GetClassStatus(jvmti, class, &status) &&
           status & JVMTI_CLASS_STATUS_INITIALIZED;
}

static void *find_member(const struct object_reader *in, jclass class, const char *step)
{
    JNIEnv *jni = in->jni;
    uint64_t start = random_from(hash_of(class), (uintptr_t)step);
    for (uint64_t i = 0; i < MAX_PROBES; i++) {
        struct member *member = &in->objects->members[(start + i) % MEMBERS];
        if (member->step == step && (*jni)->IsSameObject(jni, member->class, class))
            return member->id;
        if (member->is_taken)
            continue;
        if (!is_initialized(class))
            return NULL;
        if (atomic_exchange(&member->is_taken, true))
            continue;
        member->id = look_up(jni, class, step);
        member->class = (*jni)->NewWeakGlobalRef(jni, class);
        if (!probe_threw(jni) && member->class)
            member->step = step;
        return member->id;
    }
    return is_initialized(class) ? look_up(jni, class, step) : NULL;
}

static jobject call_getter(JNIEnv *jni, jobject object, jmethodID method, const char *argument)
{
    jstring text = argument ? (*jni)->NewStringUTF(jni, argument + 1) : NULL;
    if (probe_threw(jni))
        return NULL;
    jobject result = (*jni)->CallObjectMethodA(jni, object, method, &(jvalue){ .l = text });
    bool threw = probe_threw(jni);
    (*jni)->DeleteLocalRef(jni, text);
    return threw ? NULL : result;
}

/* What a path leads to: an object, as a new local reference, or a number. */
struct value {
    jobject object;
    int64_t number;
};

static struct value take_step(const struct object_reader *in, jobject object, const char *step)
{
    JNIEnv *jni = in->jni;
    if (step[0] == '[') {
        jsize index = step[1] - '0';
        bool has = index < (*jni)->GetArrayLength(jni, object);
        return (struct value){ .object =
                                   has ? (*jni)->GetObjectArrayElement(jni, object, index) : NULL };
    }
    jclass class = (*jni)->GetObjectClass(jni, object);
    void *id = find_member(in, class, step);
    (*jni)->DeleteLocalRef(jni, class);
    const char *type = strchr(step, ':') + 1;
    if (!id)
        return (struct value){ 0 };
    if (type[0] == 'I')
        return (struct value){ .number = (*jni)->GetIntField(jni, object, id) };
    if (type[0] == 'J')
        return (struct value){ .number = (*jni)->GetLongField(jni, object, id) };
    if (type[0] != '(')
        return (struct value){ .object = (*jni)->GetObjectField(jni, object, id) };
    if (strcmp(type, "()J") != 0)
        return (struct value){ .object = call_getter(jni, object, id, strchr(type, '=')) };
    jlong number = (*jni)->CallLongMethod(jni, object, id);
    return (struct value){ .number = probe_threw(jni) ? 0 : number };
}

static struct value follow(const struct object_reader *in, jobject from,
                           const struct object_path *path)
{
    JNIEnv *jni = in->jni;
    if (!from || !path->steps[0])
        return (struct value){ .object = from ? (*jni)->NewLocalRef(jni, from) : NULL };
    struct value value = take_step(in, from, path->steps[0]);
    for (size_t i = 1; i < ARRAY_SIZE(path->steps) && path->steps[i] && value.object; i++) {
        jobject object = value.object;
        value = take_step(in, object, path->steps[i]);
        (*jni)->DeleteLocalRef(jni, object);
    }
    return value;
}

static struct value value_of(const struct object_reader *in, const struct object_path *path)
{
    if (path->from == INT_PARAMETER)
        return (struct value){ .number = in->operands.number };
    return follow(in, in->operands.objects[path->from], path);
}

uint32_t object_hash(const struct object_reader *in, const struct object_path *path)
{
    if (!path->steps[0])
        return hash_of(in->operands.objects[path->from]);
    jobject object = value_of(in, path).object;
    uint32_t hash = hash_of(object);
    (*in->jni)->DeleteLocalRef(in->jni, object);
    return hash;
}

bool object_exists(const struct object_reader *in, const struct object_path *path)
{
    jobject object = value_of(in, path).object;
    (*in->jni)->DeleteLocalRef(in->jni, object);
    return object != NULL;
}

int64_t object_number(const struct object_reader *in, const struct object_path *path)
{
    return value_of(in, path).number;
}

static size_t copy_string(JNIEnv *jni, jstring string, char *out, size_t room)
{
    jchar chars[MAX_TEXT];
    size_t length =
        min_u64((uint64_t)(*jni)->GetStringLength(jni, string), min_u64(room, MAX_TEXT));
    (*jni)->GetStringRegion(jni, string, 0, (jsize)length, chars);
    if (probe_threw(jni))
        return 0;
    for (size_t i = 0; i < length; i++)
        out[i] = (char)min_u64(chars[i], UINT8_MAX);
    return length;
}

#define BYTE_CHUNK "byteC:Lorg/apache/tomcat/util/buf/ByteChunk;"

/* From their fields, since MessageBytes.toString changes the object. */
static size_t copy_bytes(const struct object_reader *in, jobject object, char *out, size_t room)
{
    static const struct {
        struct object_path bytes, start, end, length;
    } KINDS[] = {
        { .bytes.steps = { BYTE_CHUNK, "buff:[B" },
          .start.steps = { BYTE_CHUNK, "start:I" },
          .end.steps = { BYTE_CHUNK, "end:I" } },
        { .bytes.steps = { "value:[B" },
          .start.steps = { "offset:I" },
          .length.steps = { "length:I" } },
    };
    JNIEnv *jni = in->jni;
    for (size_t i = 0; i < ARRAY_SIZE(KINDS); i++) {
        jbyteArray bytes = follow(in, object, &KINDS[i].bytes).object;
        if (!bytes)
            continue;
        int64_t start = follow(in, object, &KINDS[i].start).number;
        int64_t length = KINDS[i].end.steps[0] ? follow(in, object, &KINDS[i].end).number - start
                                               : follow(in, object, &KINDS[i].length).number;
        size_t size = length > 0 ? min_u64((uint64_t)length, room) : 0;
        (*jni)->GetByteArrayRegion(jni, bytes, (jsize)start, (jsize)size, (jbyte *)out);
        bool threw = probe_threw(jni);
        (*jni)->DeleteLocalRef(jni, bytes);
        return threw ? 0 : size;
    }
    return 0;
}

size_t object_text(const struct object_reader *in, const struct object_path *path, char *out,
                   size_t size)
{
    static const struct object_path AS_STRING = { .steps = { "strValue:Ljava/lang/String;" } };
    JNIEnv *jni = in->jni;
    jobject object = value_of(in, path).object;
    size_t length = 0;
    if (object && (*jni)->IsInstanceOf(jni, object, in->objects->string_class)) {
        length = copy_string(jni, object, out, size - 1);
    } else if (object) {
        jstring string = follow(in, object, &AS_STRING).object;
        length = string ? copy_string(jni, string, out, size - 1)
                        : copy_bytes(in, object, out, size - 1);
        (*jni)->DeleteLocalRef(jni, string);
    }
    (*jni)->DeleteLocalRef(jni, object);
    out[length] = '\0';
    return length;
}
