/* Stands in for libnvidia-ml. FOLDER/gpus has a line for each GPU, read afresh on every call:
 *
 *   UUID MODEL MILLIWATTS COUNTER_WATTS MIG_DEVICES
 *
 * A negative number is a query that the GPU does not support, and "-" is no MIG device.
 * MIG_DEVICES is UUID:SLICES,UUID:SLICES and so on, out of the card's seven compute slices.
 *
 * FOLDER/UUID holds a GPU's power limit in milliwatts, if it has one. While FOLDER/denied is
 * there, no limit can be set. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6 };
enum { DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15 };
/* A handle is a line number, plus this times the number of a MIG device on that line. */
enum { MIG = 100, SLICES = 7 };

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

/* Cuts g->mig down to the UUID of the handle's MIG device, and returns its slices, or 0. */
static unsigned load_mig(uintptr_t handle, struct gpu *g) {
    char list[96], uuid[96], *rest;
    unsigned slices = 0;
    char *device = strtok_r(strcpy(list, g->mig), ",", &rest);
    for (unsigned number = 1; device; number++, device = strtok_r(NULL, ",", &rest))
        if (number == handle / MIG) sscanf(device, "%95[^:]:%u", uuid, &slices);
    if (slices) strcpy(g->mig, uuid);
    return slices;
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
    snprintf(text, size, "%s", load_mig(handle, &g) ? g.mig : g.uuid);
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
    *count = SLICES;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(uintptr_t handle, unsigned index, uintptr_t *mig) {
    LOAD(handle);
    /* As on a real card, some places are empty. */
    *mig = handle + MIG * (index / 2 + 1);
    return index % 2 == 0 && load_mig(*mig, &g) ? SUCCESS : NOT_FOUND;
}

struct attributes {
    unsigned multiprocessors, engines[5], gpu_instance_slices, compute_instance_slices;
    unsigned long long memory_mb;
};

/* All the devices are compute instances of one GPU instance. A whole card has no attributes. */
int nvmlDeviceGetAttributes_v2(uintptr_t handle, struct attributes *attributes) {
    LOAD(handle);
    unsigned slices = load_mig(handle, &g);
    *attributes = (struct attributes){14 * slices, {0}, SLICES, slices, 40192};
    return slices ? SUCCESS : NOT_SUPPORTED;
}

enum { LEAST_LIMIT = 100000, DEFAULT_LIMIT = 250000 };

static FILE *open_limit(const struct gpu *g, const char *mode) {
    char path[sizeof FOLDER + sizeof g->uuid + 1];
    snprintf(path, sizeof path, "%s/%s", FOLDER, g->uuid);
    return fopen(path, mode);
}

int nvmlDeviceGetPowerManagementLimit(uintptr_t handle, unsigned *milliwatts) {
    LOAD(handle);
    FILE *file = open_limit(&g, "r");
    if (!file) return NOT_SUPPORTED;
    int read = fscanf(file, "%u", milliwatts);
    fclose(file);
    return read == 1 ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetPowerManagementDefaultLimit(uintptr_t handle, unsigned *milliwatts) {
    *milliwatts = DEFAULT_LIMIT;
    return nvmlDeviceGetPowerManagementLimit(handle, &(unsigned){0});
}

int nvmlDeviceGetPowerManagementLimitConstraints(uintptr_t handle, unsigned *least, unsigned *most) {
    *least = LEAST_LIMIT;
    return nvmlDeviceGetPowerManagementDefaultLimit(handle, most);
}

int nvmlDeviceSetPowerManagementLimit(uintptr_t handle, unsigned milliwatts) {
    LOAD(handle);
    if (access(FOLDER "/denied", F_OK) == 0) return NO_PERMISSION;
    if (milliwatts < LEAST_LIMIT || milliwatts > DEFAULT_LIMIT) return INVALID;
    FILE *file = open_limit(&g, "w");
    if (!file) return NOT_SUPPORTED;
    fprintf(file, "%u\n", milliwatts);
    fclose(file);
    return SUCCESS;
}
