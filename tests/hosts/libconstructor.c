/* Calls the program back while the loader holds its lock. */
void while_loading(void);

__attribute__((constructor)) static void on_load(void) {
    while_loading();
}
