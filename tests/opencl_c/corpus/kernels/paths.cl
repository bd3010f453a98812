// A path tracer whose vectors are structs, and whose operations on them are macros.
typedef struct { float x, y, z; } Vec;
typedef struct { Vec from, along; } Ray;
enum Surface { MATT, MIRROR };
typedef struct { float radius; Vec centre, glow, colour; enum Surface surface; } Ball;

#define SET(v, a, b, c) { (v).x = a; (v).y = b; (v).z = c; }
#define EACH(v, a, op, b) SET(v, (a).x op (b).x, (a).y op (b).y, (a).z op (b).z)
#define SCALE(v, k, a) { float k_ = (k); SET(v, k_ * (a).x, k_ * (a).y, k_ * (a).z) }
#define DOT(a, b) ((a).x * (b).x + (a).y * (b).y + (a).z * (b).z)
#define UNIT(v) SCALE(v, 1.f / sqrt(DOT(v, v)), v)

static float draw(unsigned int *seed) {
    union { float f; unsigned int bits; } both;
    *seed = *seed * 1664525 + 1013904223;
    both.bits = *seed >> 9 | 0x40000000;
    return both.f - 3.f;
}

static float reach(__constant const Ball *ball, const Ray *ray) {
    Vec gap;
    EACH(gap, ball->centre, -, ray->from);
    float b = DOT(gap, ray->along), d = b * b - DOT(gap, gap) + ball->radius * ball->radius;
    if (d < 0.f) return 0.f; else d = sqrt(d);
    return b - d > .01f ? b - d : b + d > .01f ? b + d : 0.f;
}

static int nearest(__constant Ball *balls, unsigned count, const Ray *ray, float *t,
                   __constant Ball **hit) {
    const float far = *t = 1e20f;
    while (count--) {
        const float d = reach(&balls[count], ray);
        if (d != 0.f && d < *t) *t = d, *hit = balls + count;
    }
    return *t < far;
}

static void follow(__constant Ball *balls, unsigned count, Ray ray, unsigned *seed, Vec *light) {
    Vec share = {1, 1, 1}, normal, part;
    for (unsigned depth = 0;; ++depth) {
        float t;
        __constant Ball *hit;
        if (depth > 2 || !nearest(balls, count, &ray, &t, &hit)) return;
        SCALE(part, t, ray.along); EACH(ray.from, ray.from, +, part);
        EACH(normal, ray.from, -, hit->centre); UNIT(normal);
        SCALE(normal, -sign(DOT(normal, ray.along)), normal);
        EACH(part, share, *, hit->glow); EACH(*light, *light, +, part);
        EACH(share, share, *, hit->colour);
        switch (hit->surface) {
            case MIRROR:
                SCALE(part, 2.f * DOT(normal, ray.along), normal);
                EACH(ray.along, ray.along, -, part);
                continue;
            default:
                do SET(part, draw(seed), draw(seed), draw(seed)) while (DOT(part, part) > .9f);
        }
        EACH(ray.along, normal, +, part); UNIT(ray.along);
    }
}

__kernel void trace(__global Vec *image, __global unsigned *seeds, __constant Ball *balls,
                    const unsigned count, const int width) {
    const int i = get_global_id(0);
    unsigned seed = seeds[i];
    Ray ray = {{0, 0, 0}, {i % width - width / 2.f, i / width - 1.75f, 6}};
    Vec light = {0};
    UNIT(ray.along);
    follow(balls, count, ray, &seed, &light);
    image[i] = light;
    seeds[i] = seed;
}
