/* A well-behaved library with signal handlers: it passes on whatever is not its own. */
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

static struct sigaction previous[NSIG];
static volatile sig_atomic_t received[NSIG];
static char *volatile trap;

static void on_signal(int number, siginfo_t *info, void *context)
{
    bool ours = number == SIGSEGV ? info->si_addr == trap
                                  : info->si_code == SI_QUEUE && info->si_ptr == previous;
    const struct sigaction *next = &previous[number];
    if (ours) {
        received[number]++;
        if (number == SIGSEGV)
            mprotect(trap, 1, PROT_READ | PROT_WRITE);
    } else if (next->sa_flags & SA_SIGINFO) {
        next->sa_sigaction(number, info, context);
    } else if (next->sa_handler != SIG_DFL && next->sa_handler != SIG_IGN) {
        next->sa_handler(number);
    }
}

JNIEXPORT void Java_stress_Native_installHandlers(void)
{
    struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART };
    static const int SIGNALS[] = { SIGURG, SIGPROF, SIGSEGV };
    trap = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 3; i++) {
        sigaction(SIGNALS[i], NULL, &previous[SIGNALS[i]]);
        sigaction(SIGNALS[i], &action, NULL);
    }
}

/* The kernel merges a signal with one that is pending, so a single miss proves nothing. */
static bool arrives(int number)
{
    sig_atomic_t before = received[number];
    for (int i = 0; i < 20 && received[number] == before; i++)
        pthread_sigqueue(pthread_self(), number, (union sigval){ .sival_ptr = previous });
    return received[number] != before;
}

static const char *find_problem(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (sigismember(&blocked, SIGSEGV) || sigismember(&blocked, SIGBUS) ||
        sigismember(&blocked, SIGURG))
        return "a signal was left blocked";
    if (!arrives(SIGURG) || !arrives(SIGPROF))
        return "the library's own signal never reached it";

    sig_atomic_t before = received[SIGSEGV];
    mprotect(trap, 1, PROT_NONE);
    *(volatile char *)trap = 1;
    return received[SIGSEGV] == before + 1 ? NULL : "the library's own fault never reached it";
}

JNIEXPORT jstring Java_stress_Native_exerciseHandlers(JNIEnv *env)
{
    const char *problem = find_problem();
    return problem ? (*env)->NewStringUTF(env, problem) : NULL;
}
