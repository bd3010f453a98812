// Forces between particles. A position's fourth component is the mass.

// Gravity between all pairs. `cache` has an element for each item, and the groups cover the bodies.
__kernel void nbody(__global const float4 *positions, __global float4 *accelerations,
                    __local float4 *cache, int n, float softening)
{
    int gid = get_global_id(0);
    int lid = get_local_id(0);
    int size = get_local_size(0);

    float4 me = positions[gid];
    float4 pull = (float4)(0.0f);

    for (int tile = 0; tile < n / size; tile++) {
        cache[lid] = positions[tile * size + lid];
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int j = 0; j < size; j++) {
            float4 other = cache[j];
            float4 d = other - me;
            float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
            pull.xyz += other.w * inverse * inverse * inverse * d.xyz;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[gid] = pull;
}

// The Lennard-Jones force from each atom's neighbours. Neighbour j of atom i is at j * n + i.
__kernel void lennard_jones(__global float4 *forces, __global const float4 *positions,
                            __global const int *neighbours, const int count, const float cutoff2,
                            const int n)
{
    uint i = get_global_id(0);
    float4 me = positions[i];
    float4 force = {0.0f, 0.0f, 0.0f, 0.0f};

    int j = 0;
    while (j < count) {
        float4 other = positions[neighbours[j * n + i]];
        float dx = me.x - other.x, dy = me.y - other.y, dz = me.z - other.z;
        float r2 = dx * dx + dy * dy + dz * dz;

        if (r2 < cutoff2) {
            float r2inv = 1.0f / r2;
            float r6inv = r2inv * r2inv * r2inv;
            float strength = r2inv * r6inv * (1.5f * r6inv - 2.0f);
            force.x += dx * strength;
            force.y += dy * strength;
            force.z += dz * strength;
        }
        j++;
    }
    forces[i] = force;
}
