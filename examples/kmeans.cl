// The step of k-means that finds each point's nearest centre.
// Feature f of point p is at f * npoints + p, and the centres are stored one after another.

__kernel void nearest_centre(__global const float *features, __global const float *centres,
                             __global int *membership, int npoints, int nclusters, int nfeatures)
{
    unsigned int point = get_global_id(0);

    if (point < npoints) {
        int nearest = 0;
        float least = FLT_MAX;
        for (int c = 0; c < nclusters; c++) {
            float distance = 0;
            for (int f = 0; f < nfeatures; f++) {
                float d = features[f * npoints + point] - centres[c * nfeatures + f];
                distance += d * d;
            }
            if (distance < least) {
                least = distance;
                nearest = c;
            }
        }
        membership[point] = nearest;
    }
}
