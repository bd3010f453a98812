// Casts rays at spheres: float3, structs that are returned, and geometric built-ins.
typedef enum { MATTE, MIRROR = 4 } Finish;
typedef struct { float3 centre; float radius; Finish finish; } Sphere;
typedef struct { float3 from, along; } Ray;
typedef struct { float distance; int sphere; } Hit;

Hit cast(const Ray *ray, constant Sphere *spheres, int n) {
    Hit hit = {.sphere = -1, .distance = INFINITY};
    for (constant Sphere *s = spheres; s < spheres + n; ++s) {
        float3 to = s->centre - ray->from;
        float b = dot(to, ray->along), square = b * b - dot(to, to) + s->radius * s->radius;
        if (square < 0.05f) continue;
        float t = b - sqrt(square);
        if (t > 1e-2f && t < hit.distance) hit = (Hit){t, s - spheres};
    }
    return hit;
}

kernel void render(constant Sphere *spheres, int n, float3 light, global float4 *image) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 uv = convert_float2(at) / (float2)(get_global_size(0), get_global_size(1)) - 0.5f;
    Ray ray = {(float3)(0), normalize((float3)(uv, 1))};
    float4 colour = (float4)(uv.yx, 0, 1);
    for (int bounce = 0; bounce < 3; bounce++) {
        Hit hit = cast(&ray, spheres, n);
        if (hit.sphere < 0) break;
        Sphere sphere = spheres[hit.sphere];
        ray.from += hit.distance * ray.along;
        float3 normal = normalize(ray.from - sphere.centre);
        colour.xyz += clamp(dot(normal, light), 0.1f, 1.0f) * fabs(cross(normal, light));
        if (sphere.finish != MIRROR) break;
        ray.along -= 2 * dot(ray.along, normal) * normal;
    }
    image[at.y * get_global_size(0) + at.x] = colour;
}
