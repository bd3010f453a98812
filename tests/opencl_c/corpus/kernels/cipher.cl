/* A block cipher in counter mode, with tables of bytes and of pointers to them. */
typedef unsigned char u8;
typedef unsigned int u32;
typedef enum __attribute__((packed)) { PLAIN, SWAPPED = 0b10 } Order;
typedef struct { u8 bytes[16]; Order order; u8 rounds; } Key;
typedef union { u32 words[4]; u8 bytes[16]; uint4 all; } Block;

__constant u8 low[] = "\xc7\x15\x86\xfb\x39\x90\x0a\xad\x63\xee\x4f\x78\xd4\x27\xb1\x52";
__constant u8 high[] = "\x9e\x01\xf4\x6b\xd8\x47\xa2\x3d\x70\xc5\x1a\x8f\xe6\x59\xbc\x23";
__constant u8 *__constant boxes[2] = { low, high };

static void substitute(u8 *s, int round)
{
    int n = 16;
    do *s = boxes[round & 1][*s & 15] ^ boxes[~round & 1][*s >> 4], s++;
    while (--n);
}

static void mix_words(Block *b)
{
    b->all += rotate(b->all.gbar, (uint4)(3, 8, 13, 21));
    *(ulong *)b->bytes ^= *(ulong *)&b->words[2] >> 7;
}

/* Duff's device. */
static void emit(__global u8 *to, const u8 *from, int count)
{
    int turns = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { *to++ ^= *from++;
    case 3:      *to++ ^= *from++;
    case 2:      *to++ ^= *from++;
    case 1:      *to++ ^= *from++;
            } while (--turns > 0);
    }
}

__kernel void encrypt(__global u8 *text, const u32 length, Key key)
{
    u32 start = get_global_id(0) * sizeof(Block);
    u8 whitening[16] __attribute__((aligned(16)));
    Block block = { { start, length } };
    int i, round;

    if (start >= length) return;
    for (i = 0; i < 16; ++i) whitening[i] = key.bytes[key.order == SWAPPED ? i ^ 3 : i];
    for (round = 0; round < key.rounds; round++) {
        block.all ^= *(uint4 *)whitening;
        substitute(block.bytes, round);
        mix_words(&block);
    }
    emit(text + start, block.bytes, min(length - start, 16u));
}
