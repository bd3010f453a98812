// Distances to a place, through pointers to structs.
typedef struct latLong { float lat; float lng; } LatLong;

__kernel void distances(__global LatLong *places, __global float *out, const int n, const float2 from) {
    int me = get_global_id(0);
    if (me < n) {
        __global LatLong *place = places + me;
        __global float *distance = out + me;
        *distance = (float)sqrt((from.x - place->lat) * (from.x - place->lat) +
                                (from.y - place->lng) * (from.y - place->lng));
    }
}
