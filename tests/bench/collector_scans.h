/* Launches with 512 bytes of parameters, among 10,000 live allocations. */
#ifndef UM_BENCH_COLLECTOR_SCANS_H
#define UM_BENCH_COLLECTOR_SCANS_H

void prepare_scans(void);

/* 32 kernels in turn, each with eight Views and a scalar that changes. */
void step_scan(void);

/* The same, but every word points to an array. */
void step_scan_full(void);

/* Eight arrays that were never passed together. */
void step_scan_new(void);

#endif
