/* The native parts of CallGraph and Sampled. */
#include <errno.h>
#include <fcntl.h>
#include <jni.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_long interrupted, short_writes, calls;
static JavaVM *vm;
static jclass sampled;
static volatile unsigned long sink;

static void start_thread(void *(*run)(void *), long argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, (void *)argument) == 0)
        pthread_detach(thread);
}

JNIEXPORT jint JNICALL Java_CallGraph_c4_1native(JNIEnv *jni, jclass class, jint x)
{
    static jmethodID callback;
    if (!callback)
        callback = (*jni)->GetStaticMethodID(jni, class, "c5_callback", "(I)I");
    return (*jni)->CallStaticIntMethod(jni, class, callback, x) + 1;
}

JNIEXPORT void JNICALL Java_Sampled_pollForEver(JNIEnv *jni, jclass class)
{
    (void)jni, (void)class;
    int epoll = epoll_create1(0);
    struct epoll_event event;
    for (unsigned i = 0;; i++, calls++) {
        if (epoll_wait(epoll, &event, 1, i % 2000 == 0 ? 20 : 0) < 0 && errno == EINTR)
            interrupted++;
    }
}

static void *drain_slowly(void *fd)
{
    static char buffer[1 << 16];
    while (read((int)(long)fd, buffer, sizeof buffer) != 0)
        continue;
    return NULL;
}

JNIEXPORT void JNICALL Java_Sampled_writeForEver(JNIEnv *jni, jclass class)
{
    (void)jni, (void)class;
    static char block[4 << 20];
    int ends[2];
    if (pipe(ends) != 0)
        return;
    start_thread(drain_slowly, ends[0]);
    for (;; calls++) {
        if (write(ends[1], block, sizeof block) != sizeof block)
            short_writes++;
        usleep(2000);
    }
}

JNIEXPORT jstring JNICALL Java_Sampled_harm(JNIEnv *jni, jclass class)
{
    (void)class;
    char text[80];
    snprintf(text, sizeof text, "%ld %ld %ld", (long)interrupted, (long)short_writes, (long)calls);
    return (*jni)->NewStringUTF(jni, text);
}

static __attribute__((noinline)) void *foreign_work(void *unused)
{
    pthread_setname_np(pthread_self(), "foreign");
    for (unsigned long i = 1; i != 0; i++)
        sink = sink * 31 + i;
    return unused;
}

static void *attached_work(void *unused)
{
    JavaVMAttachArgs args = { .version = JNI_VERSION_1_6, .name = "attached" };
    JNIEnv *jni;
    if ((*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&jni, &args) != JNI_OK)
        return unused;
    jmethodID callback = (*jni)->GetStaticMethodID(jni, sampled, "calledBack", "()V");
    while (!(*jni)->ExceptionCheck(jni))
        (*jni)->CallStaticVoidMethod(jni, sampled, callback);
    return unused;
}

JNIEXPORT void JNICALL Java_Sampled_startNativeThreads(JNIEnv *jni, jclass class)
{
    (*jni)->GetJavaVM(jni, &vm);
    sampled = (*jni)->NewGlobalRef(jni, class);
    start_thread(foreign_work, 0);
    start_thread(attached_work, 0);
}

JNIEXPORT void JNICALL Java_Sampled_evict(JNIEnv *jni, jclass class, jobject buffer, jstring path)
{
    (void)class;
    const char *name = (*jni)->GetStringUTFChars(jni, path, NULL);
    int fd = open(name, O_RDONLY);
    (*jni)->ReleaseStringUTFChars(jni, path, name);
    madvise((*jni)->GetDirectBufferAddress(jni, buffer),
            (*jni)->GetDirectBufferCapacity(jni, buffer), MADV_DONTNEED);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    close(fd);
}

static void *feed(void *port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)(long)port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return NULL;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    while (write(fd, "x", 1) == 1)
        usleep(2000);
    return NULL;
}

JNIEXPORT void JNICALL Java_Sampled_feed(JNIEnv *jni, jclass class, jint port)
{
    (void)jni, (void)class;
    start_thread(feed, port);
}

JNIEXPORT void JNICALL Java_Sampled_exec(JNIEnv *jni, jclass class)
{
    (void)jni, (void)class;
    execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; echo SURVIVED",
          NULL);
}

JNIEXPORT jboolean JNICALL Java_Sampled_faultHandler(JNIEnv *jni, jclass class, jint action)
{
    (void)jni, (void)class;
    static struct sigaction saved;
    struct sigaction current;
    sigaction(SIGSEGV, action == 1 ? &saved : NULL, action == 0 ? &saved : NULL);
    sigaction(SIGSEGV, NULL, &current);
    return current.sa_sigaction == saved.sa_sigaction;
}
