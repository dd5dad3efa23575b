/* Stands in for libnvidia-ml. FOLDER/gpus has a line for each GPU, read afresh on every call:
 *
 *   UUID MODEL MILLIWATTS COUNTER_WATTS MIG_UUID
 *
 * A negative number is a query that the GPU does not support, and "-" is no MIG device. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15 };
/* A handle is a line number, plus this for the MIG device on that line. */
enum { MIG = 100 };

struct gpu {
    char uuid[96], model[96], mig[96];
    int milliwatts, counter_watts;
};

/* Reads up to the handle's line, and returns how many there were. */
static unsigned load(uintptr_t handle, struct gpu *g) {
    unsigned lines = 0;
    FILE *file = fopen(FOLDER "/gpus", "r");
    if (!file) return 0;
    while (lines < handle % MIG && fscanf(file, "%95s %95s %d %d %95s", g->uuid, g->model,
                                          &g->milliwatts, &g->counter_watts, g->mig) == 5)
        lines++;
    fclose(file);
    return lines;
}

#define LOAD(handle) struct gpu g; if (load(handle, &g) != handle % MIG) return GPU_IS_LOST

int nvmlInit_v2(void) { return load(1, &(struct gpu){0}) ? SUCCESS : DRIVER_NOT_LOADED; }

int nvmlShutdown(void) { return SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = load(MIG - 1, &(struct gpu){0});
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *handle) {
    *handle = index + 1;
    LOAD(*handle);
    return strcmp(g.model, "lost") ? SUCCESS : GPU_IS_LOST;
}

int nvmlDeviceGetUUID(uintptr_t handle, char *text, unsigned size) {
    LOAD(handle);
    snprintf(text, size, "%s", handle > MIG ? g.mig : g.uuid);
    return SUCCESS;
}

int nvmlDeviceGetName(uintptr_t handle, char *text, unsigned size) {
    LOAD(handle);
    snprintf(text, size, "%s", g.model);
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(uintptr_t handle, unsigned *milliwatts) {
    LOAD(handle);
    *milliwatts = g.milliwatts;
    return g.milliwatts < 0 ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(uintptr_t handle, unsigned long long *millijoules) {
    struct timespec now;
    LOAD(handle);
    if (g.counter_watts < 0) return NOT_SUPPORTED;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules = (now.tv_sec * 1e3 + now.tv_nsec / 1e6) * g.counter_watts;
    return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(uintptr_t handle, unsigned *count) {
    *count = 7;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(uintptr_t handle, unsigned index, uintptr_t *mig) {
    LOAD(handle);
    *mig = handle + MIG;
    return index == 2 && strcmp(g.mig, "-") ? SUCCESS : NOT_FOUND;
}
