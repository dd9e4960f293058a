/* Temporary marker: the core has landed, and the region edges are in src/regions/edge.c. */
typedef int region_marker;
