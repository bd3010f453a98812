/* Breadth-first search, a level at a time, with masks of bytes. */
#pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable

typedef struct {
    int first;
    short degree;
} Node;

__kernel void expand(const __global Node *nodes, const __global int *edges, __global char *frontier,
                     __global char *reached, __global char *visited, __global int *cost, const int n) {
    int me = get_global_id(0);
    if (me < n && frontier[me]) {
        frontier[me] = false;
        for (int i = nodes[me].first; i < (nodes[me].first + nodes[me].degree); i++) {
            int other = edges[i];
            if (!visited[other]) {
                cost[other] = cost[me] + 1;
                reached[other] = true;
            }
        }
    }
}

__kernel void advance(__global char *frontier, __global char *reached, __global char *visited,
                      __global char *again, const int n) {
    int me = get_global_id(0);
    if (me >= n || !reached[me]) return;
    frontier[me] = visited[me] = *again = true;
    reached[me] = false;
}
