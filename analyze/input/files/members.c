#include "analyze/input/files/members.h"

#include "analyze/base/buffer.h"
#include "analyze/base/interner.h"
#include "analyze/base/strings.h"

#include <stdlib.h>

char *plain_member_name(const char *name) {
    struct buffer plain = {0};
    for (size_t length; *(name += strspn(name, "/")); name += length) {
        length = strcspn(name, "/");
        if (length == 2 && has_prefix(name, "..")) {
            const char *const slash = strrchr(buffer_string(&plain), '/');
            buffer_truncate(&plain, slash ? (size_t)(slash - plain.data) : 0);
        } else if (length > 1 || *name != '.') {
            buffer_printf(&plain, "%s%.*s", plain.size ? "/" : "", (int)length, name);
        }
    }
    char *const copy = copy_string(buffer_string(&plain));
    buffer_finish(&plain);
    return copy;
}

static void member_finish(const struct member *member) {
    free(member->name);
    free(member->path);
    free(member->why);
    free(member->link);
}

/* The length of the folder that the archive was made of, whose own name may begin with a dot. */
static size_t length_of_top(const struct members *members) {
    const char *const first = members->all.items[0].name;
    size_t length = strlen(first);
    for (size_t i = 1; i < members->all.count; i++) {
        const char *const name = members->all.items[i].name;
        while (length > 0 && (strncmp(name, first, length) != 0 || !strchr("/", name[length]) ||
                              !strchr("/", first[length])))
            length--;
    }
    return length;
}

static bool is_visible(const struct member *member, size_t top) {
    return (member->path || member->why) && member->name[top] != '.' &&
           !strstr(member->name + top, "/.");
}

/* Whether a link leads to a member of the archive. For an absolute target, any tail of its path may
 * match. */
static bool leads_to_member(const char *link, const struct interner *files) {
    if (*link != '/')
        return interner_find(files, link);
    while (link && !interner_find(files, link + 1))
        link = strchr(link + 1, '/');
    return link != NULL;
}

void members_keep_visible(struct members *members) {
    if (members->all.count == 0 || !members->all.items[0].name)
        return;
    const size_t top = length_of_top(members);
    struct interner files = {0};
    for (size_t i = 0; i < members->all.count; i++) {
        const struct member *const member = &members->all.items[i];
        if (is_visible(member, top) && !member->link)
            interner_add(&files, member->name);
    }
    size_t kept = 0;
    for (size_t i = 0; i < members->all.count; i++) {
        const struct member *const member = &members->all.items[i];
        if (is_visible(member, top) && !(member->link && leads_to_member(member->link, &files)))
            members->all.items[kept++] = *member;
        else
            member_finish(member);
    }
    members->all.count = kept;
    interner_finish(&files);
}

void members_finish(struct members *members) {
    for (size_t i = 0; i < members->all.count; i++)
        member_finish(&members->all.items[i]);
    free(members->all.items);
    free(members->folder);
    *members = (struct members){0};
}
