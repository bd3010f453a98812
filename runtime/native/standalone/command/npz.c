/* NumPy's .npz format: a ZIP archive of .npy files, which here are not compressed. */
#include "command.h"

enum {
    MEMBER = 0x04034B50,
    LISTING = 0x02014B50,
    END64 = 0x06064B50,
    END64_LOCATOR = 0x07064B50,
    END = 0x06054B50,
};
enum { ZIP64_FIELD = 1, ZIP64_VERSION = 45, END64_BYTES = 44 };
enum { STORED = 0, UTF8_NAMES = 0x800, FIRST_MOMENT = 0x210000 };
/* In a field, says that a wider one has the number. */
static const uint64_t ELSEWHERE = UINT64_MAX;
/* The offsets in a member's header. */
enum {
    FLAGS_AT = 6,
    METHOD_AT = 8,
    CRC_AT = 14,
    SIZE_AT = 18,
    NAME_LENGTH_AT = 26,
    EXTRA_LENGTH_AT = 28,
    NAME_AT = 30
};
enum { SIZE_COMES_LATER = 8 };

static uint32_t checksum(uint32_t crc, gpuopt_bytes bytes) {
    static uint32_t table[256];
    for (uint32_t byte = table[255] ? 256 : 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xEDB88320 : 0);
    }
    crc = ~crc;
    for (size_t i = 0; i < bytes.count; i++) crc = table[(crc ^ bytes.data[i]) & 0xFF] ^ crc >> 8;
    return ~crc;
}

/* ---- Reading ---- */

static void require(bool holds, const char *otherwise) {
    if (!holds) gpuopt_quit("cannot read '%s': %s", gpuopt_reading_file, otherwise);
}

static gpuopt_bytes part(gpuopt_bytes whole, size_t start, size_t count) {
    require(start <= whole.count && count <= whole.count - start, "the archive is cut short");
    return (gpuopt_bytes){whole.data + start, count};
}

static uint64_t number_at(gpuopt_bytes whole, size_t start, size_t size) {
    uint64_t number = 0;
    memcpy(&number, part(whole, start, size).data, size);
    return number;
}

bool gpuopt_is_npz(gpuopt_bytes file) { return file.count >= 4 && number_at(file, 0, 4) == MEMBER; }

static uint64_t size_of_member(gpuopt_bytes member, gpuopt_bytes extra) {
    uint64_t size = number_at(member, SIZE_AT, 4);
    for (size_t at = 0; size == UINT32_MAX && at < extra.count;
         at += 4 + number_at(extra, at + 2, 2))
        if (number_at(extra, at, 2) == ZIP64_FIELD) return number_at(extra, at + 4, 8);
    return size;
}

gpuopt_stored *gpuopt_read_npz(gpuopt_bytes rest) {
    gpuopt_stored *first = NULL;
    for (gpuopt_stored **link = &first; number_at(rest, 0, 4) == MEMBER; link = &(*link)->next) {
        require(number_at(rest, METHOD_AT, 2) == STORED &&
                    !(number_at(rest, FLAGS_AT, 2) & SIZE_COMES_LATER),
                "only gpu-run reads a compressed archive; save it to a file with numpy.savez");
        size_t extra_at = NAME_AT + number_at(rest, NAME_LENGTH_AT, 2);
        gpuopt_bytes extra = part(rest, extra_at, number_at(rest, EXTRA_LENGTH_AT, 2));
        gpuopt_bytes content = part(rest, extra_at + extra.count, size_of_member(rest, extra));
        require(checksum(0, content) == number_at(rest, CRC_AT, 4), "the archive is damaged");
        *link = gpuopt_read_npy(content);
        int stem = (int)(extra_at - NAME_AT) - (int)strlen(".npy");
        (*link)->name = gpuopt_format("%.*s", stem > 0 ? stem : 0, rest.data + NAME_AT);
        size_t used = extra_at + extra.count + content.count;
        rest = part(rest, used, rest.count - used);
    }
    require(number_at(rest, 0, 4) == LISTING, "the archive is damaged");
    return first;
}

/* ---- Writing, always with 64-bit sizes ---- */

typedef struct {
    FILE *file;
    uint64_t written;
} archive;

typedef struct {
    gpuopt_bytes name;
    uint32_t crc;
    uint64_t size, start;
} member;

static void put_bytes(archive *out, gpuopt_bytes bytes) {
    if (bytes.count) out->written += fwrite(bytes.data, 1, bytes.count, out->file);
}

static void put(archive *out, size_t size, uint64_t number) {
    put_bytes(out, (gpuopt_bytes){(char *)&number, size});
}

/* For fields that say nothing: comments, attributes, and the numbers of disks. */
static void put_zeros(archive *out, int count) {
    while (count--) put(out, 1, 0);
}

/* What a member's header and its line in the listing have in common. */
static void put_facts(archive *out, member m, int large_numbers) {
    put(out, 2, ZIP64_VERSION);
    put(out, 2, UTF8_NAMES);
    put(out, 2, STORED);
    put(out, 4, FIRST_MOMENT);
    put(out, 4, m.crc);
    put(out, 8, ELSEWHERE); /* Both sizes. */
    put(out, 2, m.name.count);
    put(out, 2, 4 + 8 * large_numbers);
}

static void put_name_and_numbers(archive *out, member m, int large_numbers) {
    const uint64_t numbers[] = {m.size, m.size, m.start};
    put_bytes(out, m.name);
    put(out, 2, ZIP64_FIELD);
    put(out, 2, 8 * large_numbers);
    for (int i = 0; i < large_numbers; i++) put(out, 8, numbers[i]);
}

static member put_member(archive *out, const gpuopt_stored *array) {
    gpuopt_bytes header = gpuopt_npy_header(array), content = gpuopt_content(&array->view);
    char *name = gpuopt_format("%s.npy", array->name);
    uint32_t crc = checksum(checksum(0, header), content);
    member m = {{name, strlen(name)}, crc, header.count + content.count, out->written};
    put(out, 4, MEMBER);
    put_facts(out, m, 2);
    put_name_and_numbers(out, m, 2);
    put_bytes(out, header);
    put_bytes(out, content);
    return m;
}

static void list_member(archive *out, member m) {
    put(out, 4, LISTING);
    put(out, 2, ZIP64_VERSION);
    put_facts(out, m, 3);
    put_zeros(out, 10);
    put(out, 4, ELSEWHERE); /* Its start. */
    put_name_and_numbers(out, m, 3);
}

static void put_end(archive *out, uint64_t members, uint64_t listing) {
    uint64_t end = out->written;
    put(out, 4, END64);
    put(out, 8, END64_BYTES);
    put(out, 2, ZIP64_VERSION); /* That wrote it, and that is needed. */
    put(out, 2, ZIP64_VERSION);
    put_zeros(out, 8);
    put(out, 8, members); /* On this disk, and on all. */
    put(out, 8, members);
    put(out, 8, end - listing);
    put(out, 8, listing);

    put(out, 4, END64_LOCATOR);
    put_zeros(out, 4);
    put(out, 8, end);
    put(out, 4, 1); /* Disks. */

    put(out, 4, END);
    put_zeros(out, 4);
    put(out, 4, ELSEWHERE); /* Both counts of members. */
    put(out, 8, ELSEWHERE); /* The listing's size and start. */
    put_zeros(out, 2);
}

void gpuopt_write_npz(FILE *file, const gpuopt_stored *arrays) {
    archive *out = &(archive){file, 0};
    uint64_t count = 0;
    for (const gpuopt_stored *each = arrays; each; each = each->next) count++;
    member *members = gpuopt_room(count, sizeof *members);
    for (member *m = members; arrays; arrays = arrays->next) *m++ = put_member(out, arrays);
    uint64_t listing = out->written;
    for (uint64_t i = 0; i < count; i++) list_member(out, members[i]);
    put_end(out, count, listing);
}
