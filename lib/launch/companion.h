/* A process that lives as long as the program. It starts um-names for each log that begins.
 *
 * um-record becomes the program, so that its pid, signals and status are the program's own. The
 * companion is in another session, blocks all signals, and is no child that the program could wait
 * for. Of the program's descriptors it keeps only standard error, and only until a log begins, so
 * that it can say when none did. */
#ifndef UM_LAUNCH_COMPANION_H
#define UM_LAUNCH_COMPANION_H

struct um_companion {
    const char *namer;     /* the path of um-names */
    const char *heartbeat; /* a file to touch every second and to remove at the end; may be NULL */
    const char *program;   /* to name if it leaves no log; NULL to say nothing */
    const char *folder, *run;
    int lifeline; /* stays open until it and each um-names have ended; may be -1 */
};

/* For the calling process, and the programs that inherit its environment. Warns if it fails. */
void um_companion_start(const struct um_companion *companion);

/* Keeps the companion from missing the log of a program that could not start. */
void um_companion_excuse_log(void);

#endif
