/* Threads race to start CUDA and NVTX, share addresses, end, and call hooks as they end. */
#include "tests/hosts/host.h"

#include <pthread.h>

enum { WAVES = 3, THREADS = 4, ROUNDS = 50 };

static pthread_key_t key;

static void at_thread_exit(void *unused) {
    (void)unused;
    host_calls("destructor");
}

static void *run(void *unused) {
    for (int round = 0; round < ROUNDS; round++)
        host_calls("thread");
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!key) /* made after the collector's key, so that its destructor runs later */
        pthread_key_create(&key, at_thread_exit);
    pthread_setspecific(key, &key);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void) {
    pthread_key_t first; /* takes the number 0 */
    pthread_key_create(&first, NULL);
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            REQUIRE(pthread_create(&threads[i], NULL, run, NULL) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    host_print_state();
}
