// One step of Euler's method for bodies that all attract each other. A vector takes four floats.

#define SOFTENING 0.01f

__kernel void advance(float dt, int n, __global const float *masses,
                      __global const float4 *positions, __global float4 *new_positions,
                      __global const float4 *velocities, __global float4 *new_velocities)
{
    int i = get_global_id(0);
    if (i >= n) return;

    float4 me = positions[i];
    float4 pull = (float4)(0.0f);
    for (int j = 0; j < n; j++) {
        float4 d = positions[j] - me;
        float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + SOFTENING);
        pull.xyz += masses[j] * inverse * inverse * inverse * d.xyz;
    }
    float4 velocity = velocities[i] + dt * pull;
    new_velocities[i] = velocity;
    new_positions[i] = me + dt * velocity;
}
