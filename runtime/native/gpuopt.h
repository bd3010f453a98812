/* What generated host code calls. Everything else in the core is private to the runtime. */
#ifndef GPUOPT_H
#define GPUOPT_H

#include <stdbool.h>
#include <stdint.h>

/* 0, or non-zero once a fault is on record. Generated code that sees one returns it at once, and
 * the runtime then frees every buffer that the call still holds. */
typedef int32_t gpuopt_status;

/* An entry of the executable's table of sites, counting from 1. */
typedef int32_t gpuopt_site;

/* One thread's view of one call. */
typedef struct gpuopt_context gpuopt_context;

/* The offsets of the fields that generated code uses. */
enum gpuopt_context_layout {
    /* A uintptr_t: the lowest stack address at which a recursive function may start. Once the call
     * is to stop it is all ones, which a loop that may take long tests too. */
    GPUOPT_STACK_LIMIT_AT = 0,
    /* A word that each sync and atomic saves, sets for its body, and restores. */
    GPUOPT_SYNC_AT = 8,
    /* An atomic byte. While it is 0, a spawn may be a plain call. */
    GPUOPT_OFFERS_AT = 16,
    /* A pointer to a bool: while that is true, gpuopt_before_c has nothing to do. */
    GPUOPT_CALL_AT = 24,
    /* An int64_t: how many tasks with dependences the running task may have to wait for. */
    GPUOPT_PENDING_AT = 32,
};

/* The slots are laid out as support/signature.py says. Buffers among the arguments are borrowed;
 * each one among the results carries a reference. A written parameter's buffers differ: the entry
 * takes over their one reference, and their memory is lent to it for writing. */
typedef gpuopt_status gpuopt_entry(gpuopt_context *, const uint64_t *arguments, uint64_t *results);

/* ---- Faults. The first one of a call is kept. ---- */

void gpuopt_fault(gpuopt_context *, gpuopt_site, int64_t detail0, int64_t detail1);
void gpuopt_stack_exhausted(gpuopt_context *, gpuopt_site);
/* The call's status, for a loop that waits for another task or is to stop. It notices Ctrl-C. */
gpuopt_status gpuopt_check_in(gpuopt_context *);

/* ---- Buffers. Any thread of a call may use these. NULL is a valid, empty buffer. ---- */

/* A counted handle to elements whose copies live in host or device memory. */
typedef struct gpuopt_buffer gpuopt_buffer;

/* The offsets of the fields with which generated code does the usual cases by itself. */
enum gpuopt_layout {
    GPUOPT_REFERENCES_AT = 0,
    GPUOPT_SLOTS_AT = 32, /* Of a box. */
    GPUOPT_LENGTH_AT = 32,
    GPUOPT_ELEMENT_SIZE_AT = 40,
    GPUOPT_FLAGS_AT = 48,
    GPUOPT_VALID_AT = 56,
    GPUOPT_HOST_ADDRESS_AT = 72,
    GPUOPT_HOST_CAPACITY_AT = 80,
    GPUOPT_DEVICE_ADDRESS_AT = 104,
};

enum gpuopt_alloc_flags {
    GPUOPT_ZEROED = 1,
    /* A few bytes that a kernel writes for the host: best kept where both can address them. */
    GPUOPT_MAPPED = 2,
    /* The elements are buffers, boxes or NULL, on the host only. They start as NULL, and each is
     * released when the buffer drops it or is freed. Loads and stores do their own counting. */
    GPUOPT_HANDLES = 4,
    GPUOPT_FREEABLE = 8,
    /* The records get their memory on the host at once, and are never acquired on the device. */
    GPUOPT_AT_HOME = 16,
    /* Only the runtime sets the rest. This one is for memory that is borrowed. */
    GPUOPT_READ_ONLY = 256,
    GPUOPT_FREED = 512,
    GPUOPT_PINNED = 1024,
};
enum gpuopt_space { GPUOPT_HOST = 0, GPUOPT_DEVICE = 1 };
/* WRITE alone drops the old contents, so nothing is copied. With FILL it promises to write every
 * element, so a zeroed buffer is not cleared either. */
enum gpuopt_access { GPUOPT_READ = 1, GPUOPT_WRITE = 2, GPUOPT_FILL = 4 };

/* A buffer with one reference, or NULL after a fault. Memory is taken when first acquired. */
gpuopt_buffer *gpuopt_alloc(gpuopt_context *, gpuopt_site, int64_t length, int64_t element_size,
                            int32_t flags);
/* A buffer of 1-byte elements over data that outlives the call, and that is never written. */
gpuopt_buffer *gpuopt_constant(gpuopt_context *, gpuopt_site, const void *data, int64_t bytes);
/* Copy on write. Trades a reference for the only one to a buffer that may be written and resized,
 * and that holds just the `length` elements from `offset` on; NULL after a fault. It is the same
 * buffer where that can be. `flags` is 0 or GPUOPT_HANDLES. */
gpuopt_buffer *gpuopt_own(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int64_t offset,
                          int64_t length, int64_t element_size, int32_t flags);
/* The address of an up-to-date copy in `space`; NULL only after a fault, even if it is empty. */
void *gpuopt_acquire(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int32_t space, int32_t access);
/* The same, but only so many elements are up to date, and may be touched. On the host, they may
 * include some that other tasks are using, unless the access is WRITE alone. On a device they may
 * not, and only a task that launches may acquire a part there for writing. */
void *gpuopt_acquire_part(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int32_t space,
                          int32_t access, int64_t start, int64_t length);
/* Copies one element or field, of `size` bytes, to `out` from wherever it is up to date. */
gpuopt_status gpuopt_peek(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int64_t index,
                          int64_t size, void *out);
/* Changes the length, in amortised constant time an element. The contents stay, but may move. */
gpuopt_status gpuopt_resize(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int64_t length);
int64_t gpuopt_length(const gpuopt_buffer *);
void gpuopt_retain(gpuopt_buffer *);
void gpuopt_release(gpuopt_context *, gpuopt_buffer *);

/* Zeroed slots on the host, with one reference; NULL after a fault. The first `handles` of them
 * are released when the box is freed. Of the functions above, only retain and release take one. */
gpuopt_buffer *gpuopt_box(gpuopt_context *, gpuopt_site, int64_t slots, int64_t handles);
/* Their address, which never changes. */
static inline uint64_t *gpuopt_slots(gpuopt_buffer *box) {
    return (uint64_t *)((char *)box + GPUOPT_SLOTS_AT);
}

/* Copies past the caches, for output too large to stay in them. Any alignment will do. The bytes
 * are visible to other threads once the chunk that wrote them has ended. */
void gpuopt_stream_out(void *to, const void *from, int64_t bytes);

/* ---- Records: buffers whose elements have fields. dialects/place/fields.py has the rules. ---- */

/* Where the handles of a record lie, in bytes. Those that it owns come first. */
typedef struct gpuopt_handles {
    int64_t count, owned, offsets[];
} gpuopt_handles;

/* Records with one reference, or NULL after a fault. `handles` is NULL or outlives the call.
 * `flags` may have GPUOPT_FREEABLE and GPUOPT_AT_HOME, and GPUOPT_ZEROED, which handles need. */
gpuopt_buffer *gpuopt_new(gpuopt_context *, gpuopt_site, int64_t count, int64_t size,
                          const gpuopt_handles *handles, int32_t flags);
/* Leaves an argument as GPUOPT_AT_HOME leaves new records: its host address is good. */
gpuopt_status gpuopt_settle(gpuopt_context *, gpuopt_site, gpuopt_buffer *);
/* Trades a reference for one to a deep copy, which reuses the buffers that nothing else has. */
gpuopt_status gpuopt_copy(gpuopt_context *, gpuopt_site, gpuopt_buffer **);
gpuopt_status gpuopt_free(gpuopt_context *, gpuopt_site, gpuopt_buffer *, bool *done);
gpuopt_status gpuopt_pin(gpuopt_context *, gpuopt_site, gpuopt_buffer *, void **address);

/* ---- Output ---- */

/* Prints, unless the call or a kernel that it has queued faults. Any thread of a call may print,
 * and the bytes of one write stay together. */
gpuopt_status gpuopt_write(gpuopt_context *, gpuopt_site, const char *bytes, int64_t count);
/* Between these, this thread's writes are held back, and then made as one. */
void gpuopt_begin_text(gpuopt_context *);
gpuopt_status gpuopt_end_text(gpuopt_context *, gpuopt_site);
/* Comes before a C function that may print, to keep its output in order with ours. */
gpuopt_status gpuopt_before_c(gpuopt_context *, gpuopt_site);

/* ---- Numbers as text, as dialects/text.py defines it ---- */

/* What a slot holds. A float is a double there, and text takes two: its address and its length. */
enum gpuopt_value_kind {
    GPUOPT_NO_VALUE,
    GPUOPT_SIGNED,
    GPUOPT_UNSIGNED,
    GPUOPT_F32,
    GPUOPT_F64,
    GPUOPT_TRUTH,
    GPUOPT_TEXT,
};

/* `before` literal bytes, and then a value with a layout of support/formats.py. */
typedef struct gpuopt_field {
    int32_t before, width, precision;
    char fill[4], align, sign, grouping, type;
    uint8_t kind;
    bool alternate, unsigned_zero;
    uint8_t element_size; /* Unless it is 0, the slots hold a list's address and length. */
} gpuopt_field;

/* Prints the fields, up to and including the first with no value. */
gpuopt_status gpuopt_show(gpuopt_context *, gpuopt_site, const char *literals, const gpuopt_field *,
                          const uint64_t *values);
/* The same text in a buffer with one reference, or NULL after a fault. */
gpuopt_buffer *gpuopt_render(gpuopt_context *, gpuopt_site, const char *literals,
                             const gpuopt_field *, const uint64_t *values);
/* A reader with one reference, or NULL after a fault. The file is closed when the call ends. */
gpuopt_buffer *gpuopt_open_text(gpuopt_context *, gpuopt_site, const char *path, int64_t length);
gpuopt_status gpuopt_read_number(gpuopt_context *, gpuopt_site, gpuopt_buffer *reader, int32_t kind,
                                 int32_t bits, uint64_t *slot);

/* ---- Threads ---- */

/* How many threads share a loop, or 0 if GPUOPT_THREADS is not valid. */
int32_t gpuopt_thread_count(void);

typedef gpuopt_status gpuopt_chunk(gpuopt_context *, void *captures, int64_t chunk);

/* Runs chunks 0 to count-1, and waits for them and their tasks. They start `in_order`, or else each
 * tends to go to the same thread every time. A chunk may call this too. After a fault, chunks that
 * have not started are skipped. */
gpuopt_status gpuopt_parallel(gpuopt_context *, gpuopt_site, gpuopt_chunk *, void *captures,
                              int64_t count, int32_t in_order);
/* The same for chunks that only compute: they start no work, call nothing and take no lock. */
gpuopt_status gpuopt_plain_loop(gpuopt_context *, gpuopt_site, gpuopt_chunk *, void *captures,
                                int64_t count);
/* Brackets a section that the chunks of a loop that is `in_order` go through in turn, each exactly
 * once. Waiting ends with a non-zero status if the call faults. */
gpuopt_status gpuopt_ordered_begin(gpuopt_context *);
void gpuopt_ordered_end(gpuopt_context *);

/* ---- Tasks ---- */

typedef gpuopt_status gpuopt_task_body(gpuopt_context *, const uint64_t *captures);

/* Runs the body at once, or queues it with a copy of the captures. The first `handles` of those are
 * then retained until it ends. After a fault, queued tasks are dropped. */
gpuopt_status gpuopt_spawn(gpuopt_context *, gpuopt_site, gpuopt_task_body *,
                           const uint64_t *captures, int64_t count, int64_t handles);
/* A sync sets its word to 0. If it is no longer 0 at the end, this waits for the sync's tasks. */
gpuopt_status gpuopt_join(gpuopt_context *);
/* Waits at every sync that this task has open. A fault that leaves a sync must call this, since
 * tasks may be using the stack. */
gpuopt_status gpuopt_join_all(gpuopt_context *);

/* ---- Tasks with dependences, as dialects/par/dependences.py defines them ---- */

/* `rows` runs of `length` elements, which start `stride` apart. It may be empty, and may reach
 * beyond its buffer. */
typedef struct gpuopt_range {
    gpuopt_buffer *buffer;
    int64_t start, length, rows, stride;
    int64_t writes;
} gpuopt_range;

enum gpuopt_task_traits {
    GPUOPT_BRIEF = 1,    /* It has no loop and no call. */
    GPUOPT_LAUNCHES = 2, /* It queues kernels, and does not wait for them. */
    GPUOPT_PRINTS = 4,
    GPUOPT_LEAF = 8,     /* It makes no tasks. */
};

/* Like gpuopt_spawn, but the body runs after the running task's earlier children that it conflicts
 * with. Tasks of one `number` are expected to take equally long. */
gpuopt_status gpuopt_submit(gpuopt_context *, gpuopt_site, gpuopt_task_body *,
                            const uint64_t *captures, int64_t count, int64_t handles,
                            const gpuopt_range *ranges, int64_t range_count, int32_t number,
                            int32_t traits);
/* Waits for the children that conflict with these elements. Some must be pending. */
gpuopt_status gpuopt_await(gpuopt_context *, gpuopt_buffer *, int64_t start, int64_t length,
                           int32_t writes);
/* Comes before a fault, so that the tasks before it can print, or fault first. */
void gpuopt_await_earlier(gpuopt_context *);

/* ---- Locks, as dialects/par/locks.py defines them. After a fault, nothing need be ended. ---- */

/* What an atomic, or an access, sets the word of the sync to. */
enum { GPUOPT_IN_ATOMIC = 1 };

gpuopt_status gpuopt_atomic_begin(gpuopt_context *);
void gpuopt_atomic_end(gpuopt_context *);
/* Begins an atomic and waits for one lock. With no buffer, the offset is an address. */
gpuopt_status gpuopt_access_begin(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int64_t offset,
                                  int32_t kind);

/* The last two are the first and the last take of the atomic with the number `statement`. */
typedef enum { GPUOPT_JUST_TAKES, GPUOPT_UNPARKS, GPUOPT_PARKS } gpuopt_take_role;
enum { GPUOPT_AGAIN = 2 };

gpuopt_status gpuopt_take_begin(gpuopt_context *, gpuopt_site, int32_t role, int64_t statement);
/* Whether the lock is now held. It never waits, and leaves a fault for the take's end to report.
 * The buffer is retained, unless it is known to `outlive` the atomic and the lock will not. */
int32_t gpuopt_want(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int64_t offset, int32_t kind,
                    int32_t outlives);
/* A status, or GPUOPT_AGAIN if the body must run once more, and then call this again. */
int32_t gpuopt_take_end(gpuopt_context *, gpuopt_site);

/* Bracket a release. */
void gpuopt_parking_begin(gpuopt_context *);
void gpuopt_parking_end(gpuopt_context *);

/* ---- Ranks, as dialects/place/collectives.py defines them. Only a call's first thread may come
 * to a collective. ---- */

int64_t gpuopt_own_rank(gpuopt_context *);
int64_t gpuopt_rank_count(gpuopt_context *);
/* Replaces the scalar in each slot by a buffer, with one reference, of every rank's. `sizes` has
 * the bytes of each scalar, and then a 0. One more slot has a label, which all ranks must share. */
gpuopt_status gpuopt_exchange(gpuopt_context *, gpuopt_site, uint64_t *slots, const char *sizes);
gpuopt_status gpuopt_add_up(gpuopt_context *, gpuopt_site, void *integers, int64_t count,
                            int64_t size);

typedef struct gpuopt_stretch {
    int64_t start, length;
} gpuopt_stretch;

typedef struct gpuopt_needs {
    gpuopt_stretch held, wanted[2];
} gpuopt_needs;

/* What is wanted, in a buffer with one reference, or NULL after a fault. */
gpuopt_buffer *gpuopt_collect(gpuopt_context *, gpuopt_site, gpuopt_buffer *, int64_t offset,
                              int64_t element_size, const gpuopt_needs *);

/* ---- Kernels ---- */

/* The first parameter of every kernel points to this, in device memory. It starts zeroed. The
 * thread that swaps its site for the 0 writes the details. */
typedef struct gpuopt_kernel_fault {
    gpuopt_site site;
    int32_t padding;
    int64_t details[2];
} gpuopt_kernel_fault;

typedef struct gpuopt_grid {
    int64_t groups[3], threads[3];
    int64_t local_bytes; /* For each work-group, beyond those declared. INT32_MAX: too many. */
    int64_t early;       /* Unless 0, it may start before the last kernel ends, and waits itself. */
} gpuopt_grid;

/* Starts a kernel behind the call's earlier ones; with no groups it does nothing. Each argument
 * lies at the start of its slot. If `can_fault`, the next wait reads the fault record. */
gpuopt_status gpuopt_launch(gpuopt_context *, gpuopt_site, int32_t kernel, const gpuopt_grid *,
                            const uint64_t *arguments, int32_t count, int32_t can_fault);
/* Whether a loop over these buffers should run on the device: only if no other task is running,
 * for which it may `wait`, and unless `ops` is 0, if that promises to be faster. */
int32_t gpuopt_offload(gpuopt_context *, gpuopt_buffer *const *buffers, int32_t count,
                       int64_t iterations, int64_t ops, int32_t wait);
/* Makes the host's copy the only one of each that is pinned. */
gpuopt_status gpuopt_return_pinned(gpuopt_context *, gpuopt_site, gpuopt_buffer *const *buffers,
                                   int32_t count);
/* How many multiprocessors the device has. */
int64_t gpuopt_compute_units(gpuopt_context *);

#endif
