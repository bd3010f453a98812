// Searches keys for a digest: bytes seen as words, rotations, and a switch that falls through.
#define LEFTROTATE(x, c) (((x) << (c)) | ((x) >> (32 - (c))))
#define F(x, y, z) ((x & y) | ((~x) & z))
#define G(x, y, z) (y ^ (x | (~z)))
#define ROUND(f, w, k, r, ...) { a = b + LEFTROTATE(a + f(__VA_ARGS__) + k + w, r); \
                                 unsigned t = d; d = c; c = b; b = a; a = t; }

inline void digest(const unsigned int *words, unsigned int length, unsigned int *result) {
    unsigned a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476;
    unsigned w0 = words[0], w1 = words[1];
    switch (length) {
    case 3: w0 |= 0x80000000; break;
    case 6: w1 ^= 'k' << 24;
    case 5: w1 |= 0x00008000; break;
    default: w1 = ~0U;
    }
    ROUND(F, w0, 0xd76aa478, 7, b, c, d)
    ROUND(F, w1, 0xe8c7b756, 12, b, c, d)
    ROUND(G, length * 8, 0x242070db, 17, b, c, d)
    ROUND(G, w0, 0xc1bdceee, 22, b, c, d)
    result[0] = a ^ rotate(b, 5u);
    result[1] = mul_hi(c, d) + popcount(a) + clz(w1);
}

__kernel void search(int length, int base, global ulong *digests) {
    unsigned int key[2] = {0, 0}, result[2];
    unsigned char *bytes = (unsigned char *)key;
    for (long rest = get_global_id(0) * 7919L, i = 0; rest && i < length; rest /= base)
        bytes[i++] = rest % base;
    digest(key, length, result);
    digests[get_global_id(0)] = upsample(result[0], result[1]);
}
