/* A race, then an overflow: a sanitizer that lets this pass is not working. */
#include <pthread.h>
#include <stdlib.h>

static volatile int shared;

static void *race(void *unused) { return shared++, unused; }

int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, race, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    volatile char *volatile block = malloc(1);
    return block[1];
}
