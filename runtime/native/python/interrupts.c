/* Ctrl-C in code that does not come back to the runtime: a long loop, or a recursion.
 *
 * Python's handler only makes a note for later. During a call of such code, one that also pulls the
 * call's brake stands in for it. That cannot be undone, so it is only for a Ctrl-C that is sure to
 * end the call with KeyboardInterrupt. */
#include "binding.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

static gpuopt_brake brake;
static struct sigaction usual;
static bool is_standing_in;

static void handle(int number) {
    usual.sa_handler(number);
    gpuopt_pull(&brake);
}

/* Python raises it on its main thread, unless the user has given it a handler. */
static bool raises_here(void) {
    static PyObject *module;
    if (syscall(SYS_gettid) != getpid()) return false;
    if (!module) module = PyImport_ImportModule("_signal");
    PyObject *raising = module ? PyObject_GetAttrString(module, "default_int_handler") : NULL;
    PyObject *present = raising ? PyObject_CallMethod(module, "getsignal", "i", SIGINT) : NULL;
    bool is_so = present && present == raising;
    Py_XDECREF(present);
    Py_XDECREF(raising);
    return is_so;
}

gpuopt_brake *heed_interrupts(void) {
    if (is_standing_in || !raises_here()) return NULL;
    sigaction(SIGINT, NULL, &usual);
    /* A library may have replaced the handler behind Python's back. */
    if (usual.sa_flags & SA_SIGINFO || usual.sa_handler == SIG_DFL || usual.sa_handler == SIG_IGN)
        return NULL;
    struct sigaction own = usual;
    own.sa_handler = handle;
    brake.is_pulled = false;
    is_standing_in = true;
    sigaction(SIGINT, &own, NULL);
    return &brake;
}

void stop_heeding_interrupts(void) {
    struct sigaction replaced;
    sigaction(SIGINT, &usual, &replaced);
    if (replaced.sa_handler != handle) sigaction(SIGINT, &replaced, NULL);
    is_standing_in = false;
}

/* Another thread has forked, so the child is not in the call. */
static void forget_call(void) {
    if (is_standing_in) stop_heeding_interrupts();
    brake = (gpuopt_brake){0};
}

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(NULL, NULL, forget_call);
}
