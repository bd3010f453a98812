// Looks keys up in a B-tree, a group for each key, which meets in global memory.
#define ORDER 4
typedef struct knode { int children[ORDER + 1]; int keys[ORDER + 1]; bool is_leaf; } knode;

__kernel void find(long height, __global knode *nodes, __global long *current, __global long *next,
                   __global int *keys, __global int *answers) {
    int me = get_local_id(0), query = get_group_id(0);
    for (int level = 0; level < height; level++) {
        if (nodes[current[query]].keys[me] <= keys[query] &&
            nodes[current[query]].keys[me + 1] > keys[query])
            next[query] = nodes[current[query]].children[me];
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (me == 0) current[query] = next[query];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    __global knode *leaf = nodes + current[query];
    if (leaf->is_leaf && leaf->keys[me] == keys[query]) answers[query] = leaf->children[me];
}
