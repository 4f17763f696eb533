#include "ir/side_file.h"

#include "ir/map.h"
#include "ir/read_log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char magic[12];
    uint32_t version;
} Header;

static const Header header = {"qir data", 1};

struct SideFile {
    Arena *arena;
    const char *path;
    NewFile file; /* opened by the first array */
    uint64_t size;
    Map places; /* by size and hash */
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    return hash ^ hash >> 29;
}

uint64_t bytes_hash(Bytes bytes) {
    uint64_t hash = mix(1, bytes.size), word;
    size_t i = 0;
    for (; i + sizeof word <= bytes.size; i += sizeof word) {
        memcpy(&word, bytes.data + i, sizeof word);
        hash = mix(hash, word);
    }
    for (; i < bytes.size; i++)
        hash = mix(hash, bytes.data[i]);
    return hash;
}

SideFile *side_file_create(Arena *arena, const char *path) {
    SideFile *side = NEW(arena, SideFile);
    *side = (SideFile){arena, arena_strdup(arena, path)};
    return side;
}

const char *side_file_name(const SideFile *side) {
    return path_base(side->path);
}

/* A failed write shows when the file is committed. */
static void append(SideFile *side, const void *data, size_t size) {
    fwrite(data, 1, size, side->file.stream);
    side->size += size;
}

bool side_file_put(SideFile *side, Bytes bytes, SidePlace *place, Diag *diag) {
    uint64_t hash = bytes_hash(bytes);
    const char *key = arena_printf(side->arena, "%zu %" PRIx64, bytes.size, hash);
    const SidePlace *known = map_get(&side->places, key);
    if (known) {
        *place = *known;
        return true;
    }
    if (!side->file.stream) {
        if (!new_file_open(side->arena, side->path, &side->file, diag))
            return false;
        append(side, &header, sizeof header);
    }
    *place = (SidePlace){side->size, (uint32_t)hash};
    map_put(side->arena, &side->places, key, arena_copy(side->arena, place, sizeof *place));
    append(side, bytes.data, bytes.size);
    return true;
}

bool side_file_finish(SideFile *side, Diag *diag) {
    return !side->file.stream || new_file_commit(&side->file, diag);
}

void side_file_discard(SideFile *side) {
    if (side->file.stream)
        new_file_discard(&side->file);
}

static bool read_at(int file, void *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)data + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_array(Arena *arena, int file, SidePlace place, size_t size, void **data) {
    struct stat status;
    Header found;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        !read_at(file, &found, sizeof found, 0) ||
        memcmp(found.magic, header.magic, sizeof found.magic) != 0)
        return "is not a .qir side file";
    if (found.version != header.version)
        return arena_printf(arena, "has version %" PRIu32 ", but this qcc reads version %" PRIu32,
                            found.version, header.version);
    uint64_t length = (uint64_t)status.st_size;
    if (place.offset < sizeof header || place.offset > length || size > length - place.offset)
        return arena_printf(arena, "has %" PRIu64 " bytes, and no array of %zu at %" PRIu64, length,
                            size, place.offset);
    *data = arena_alloc(arena, size, 1);
    if (!read_at(file, *data, size, place.offset))
        return "cannot be read";
    if ((uint32_t)bytes_hash((Bytes){*data, size}) != place.checksum)
        return "does not match the checksum: it is damaged, or was written for another graph";
    return NULL;
}

void *side_file_read(Arena *arena, const char *folder, const char *name, SidePlace place,
                     size_t size, Diag *diag) {
    void *data = NULL;
    const char *fault = "must be a plain file in the folder of the .qir file, and not a link";
    if (!strchr(name, '/')) {
        const char *path = path_join(arena, folder, name);
        int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
        if (file >= 0) {
            read_log_add(path);
            fault = read_array(arena, file, place, size, &data);
            close(file);
        } else if (errno != ELOOP) {
            fault = arena_printf(arena, "cannot be opened: %s", strerror(errno));
        }
    }
    if (fault)
        diag_error(diag, "the side file '%s' %s", name, fault);
    return fault ? NULL : data;
}
