#include "analyze/namer/name_log.h"

#include "analyze/namer/outline.h"
#include "analyze/namer/peers.h"
#include "analyze/symbols/frame_role.h"
#include "analyze/symbols/source_text.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    TURN_POLL_MS = 10,
    TURN_PATIENCE_MS = 20000, /* the turn's holder may have been stopped */
    PEER_POLL_MS = 250,
    PEER_PATIENCE_MS = 2000, /* how long to wait for a peer to end */
};

struct naming {
    struct extension *log;
    struct outline own;
    struct job_names job;
    struct interner peers_places; /* places that the peers' logs have no names for yet */
    struct symbolizer *symbolizer;
    struct interner hashed; /* the current module's source files so far */
};

static bool knows_all(const struct naming *naming) {
    for (uint32_t id = 1; id <= interner_count(&naming->own.places); id++) {
        const struct place *const place = interner_key(&naming->own.places, id);
        if (!kept_names_find(&naming->job.known, (uint32_t)place->binary, place->address))
            return false;
    }
    return true;
}

/* Copies the names that the peers' logs have, and collects the places that they lack. Returns
 * whether there is no need to wait for more. */
static bool borrow(struct naming *naming, const struct peers *peers) {
    bool has_named_peer = false;
    for (size_t i = 0; i < peers->logs.count && !knows_all(naming); i++) {
        struct outline peer;
        outline_read(&peer, peers->logs.items[i], &naming->job);
        has_named_peer |= peer.is_named;
        for (uint32_t id = 1; !peer.is_named && id <= interner_count(&peer.places); id++)
            interner_add(&naming->peers_places, interner_key(&peer.places, id));
        outline_finish(&peer);
    }
    return has_named_peer || knows_all(naming);
}

/* Waits for the turn and keeps it. The logs are then listed again, since more can have arrived. */
static void borrow_in_turn(struct naming *naming, struct peers *peers, const char *path) {
    for (int waited_ms = 0; waited_ms < TURN_PATIENCE_MS && !peers_take_turn(peers);
         waited_ms += TURN_POLL_MS)
        usleep(TURN_POLL_MS * 1000);
    struct peers latest;
    peers_find(&latest, path);
    borrow(naming, &latest);
    peers_finish(&latest);
}

/* For a process that is not one of the peers: waits for one of them to be named. PEER_PATIENCE_MS
 * runs only while no peer holds the turn. */
static void borrow_from_outside(struct naming *naming, const struct peers *peers) {
    for (int waited_ms = 0, idle_ms = 0; waited_ms < TURN_PATIENCE_MS && idle_ms < PEER_PATIENCE_MS;
         waited_ms += PEER_POLL_MS) {
        if (peers_take_turn(peers)) {
            peers_end_turn(peers);
            if (borrow(naming, peers))
                return;
            idle_ms += PEER_POLL_MS;
        }
        usleep(PEER_POLL_MS * 1000);
    }
}

/* Compilers record no checksum that we can read, so a file counts as the one that was built if it
 * is no newer than the binary. A script counts if it has not changed since its process began. */
static void add_source(struct naming *naming, const struct outline_module *module,
                       const struct source_frame *frame) {
    char *const path = source_path_of(frame);
    struct source_text text;
    if (path && *path == '/' && !interner_find(&naming->hashed, path) &&
        frame_role_of(frame->function, frame->file, module ? module->identity.path : NULL) ==
            FRAME_USER &&
        interner_add(&naming->hashed, path) && source_text_read(&text, path)) {
        if (module ? text.modified <= module->identity.file_time
                   : text.changed <= naming->own.start_time)
            extension_add(naming->log, (struct um_event){.type = UM_EVENT_SOURCE_FILE,
                                                         .source_file = {module ? module->id : 0,
                                                                         um_text_of(path),
                                                                         um_text_of(text.sha256)}});
        buffer_finish(&text.contents);
    }
    free(path);
}

static void add_symbols(struct naming *naming, const struct outline_module *module,
                        uint64_t address, const struct resolved_address *resolved) {
    for (uint32_t depth = 0; resolved->state == BINARY_FOUND && depth < resolved->count; depth++) {
        const struct source_frame *const frame = &resolved->frames[depth];
        extension_add(
            naming->log,
            (struct um_event){.type = UM_EVENT_SYMBOL,
                              .symbol = {module->id, address, depth, frame->line,
                                         um_text_of(frame->function), um_text_of(frame->file),
                                         um_text_of(frame->folder)}});
    }
}

static void name_own_places(struct naming *naming, const struct outline_module *module) {
    for (uint32_t id = 1; id <= interner_count(&naming->own.places); id++) {
        const struct place *const place = interner_key(&naming->own.places, id);
        if (place->binary != module->binary)
            continue;
        const struct resolved_address *resolved =
            kept_names_find(&naming->job.known, module->binary, place->address);
        if (!resolved)
            resolved = symbolizer_resolve(naming->symbolizer, &module->identity, place->address);
        add_symbols(naming, module, place->address, resolved);
        for (size_t i = 0; i < resolved->count; i++)
            add_source(naming, module, &resolved->frames[i]);
    }
    interner_finish(&naming->hashed);
    naming->hashed = (struct interner){0};
}

static void name_peers_places(struct naming *naming, const struct outline_module *module) {
    for (uint32_t id = 1; id <= interner_count(&naming->peers_places); id++) {
        const struct place *const place = interner_key(&naming->peers_places, id);
        if (place->binary == module->binary && !interner_find(&naming->own.places, place) &&
            !kept_names_find(&naming->job.known, module->binary, place->address))
            add_symbols(naming, module, place->address,
                        symbolizer_resolve(naming->symbolizer, &module->identity, place->address));
    }
}

static void hash_scripts(struct naming *naming) {
    struct interner paths = {0};
    outline_read_scripts(&naming->own, naming->log->file, &paths);
    for (uint32_t id = 1; id <= interner_count(&paths); id++)
        add_source(naming, NULL, &(struct source_frame){.file = interner_key(&paths, id)});
    interner_finish(&paths);
}

bool name_log(struct extension *log, const char *path, const char *program, uint64_t max_size,
              struct failure *failure) {
    struct naming naming = {.log = log,
                            .peers_places.key_size = sizeof(struct place),
                            .symbolizer =
                                symbolizer_create(&(struct symbol_paths){.program = program})};
    outline_read(&naming.own, log->file, &naming.job);
    struct peers peers;
    peers_find(&peers, path);
    if (peers.includes_us)
        borrow_in_turn(&naming, &peers, path);
    else
        borrow_from_outside(&naming, &peers);
    const bool resolves_for_peers = peers.includes_us && !knows_all(&naming);
    if (!resolves_for_peers)
        peers_end_turn(&peers);
    for (size_t i = 0; i < naming.own.modules.count; i++) {
        name_own_places(&naming, &naming.own.modules.items[i]);
        if (resolves_for_peers)
            name_peers_places(&naming, &naming.own.modules.items[i]);
    }
    hash_scripts(&naming);
    const bool is_written = extension_write(log, max_size, failure);
    peers_finish(&peers);

    outline_finish(&naming.own);
    interner_finish(&naming.job.binaries);
    kept_names_finish(&naming.job.known);
    interner_finish(&naming.peers_places);
    interner_finish(&naming.hashed);
    symbolizer_destroy(naming.symbolizer);
    return is_written;
}
