/* A module for OpenIPMI's ipmi_sim, which has no DCMI of its own. It answers Get Power Reading
 * (DCMI 1.5, section 6.6.1) from FOLDER/reading, which holds "WATTS ACTIVE". */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { DCMI = 0xdc, INVALID_COMMAND = 0xc1, MEASUREMENT_ACTIVE = 0x40 };

typedef void handler(void *mc, void *message, uint8_t *reply, unsigned *length, void *data);
void ipmi_emu_register_group_extension_handler(uint8_t group, handler *handle, void *data);

static void power_reading(void *mc, void *message, uint8_t *reply, unsigned *length, void *data) {
    unsigned watts, active;
    FILE *file = fopen(FOLDER "/reading", "r");
    int known = file && fscanf(file, "%u %u", &watts, &active) == 2;
    if (file) fclose(file);
    if (!known) {
        reply[0] = INVALID_COMMAND;
        *length = 1;
        return;
    }
    /* Then the minimum, maximum and mean watts, a timestamp and the period in milliseconds. */
    uint8_t answer[] = {0, DCMI, watts & 0xff, watts >> 8, 66, 0, 144, 1, 190, 0, 0, 0, 0, 0x60,
                        0xe8, 3, 0, 0, active ? MEASUREMENT_ACTIVE : 0};
    memcpy(reply, answer, *length = sizeof answer);
}

int ipmi_sim_module_print_version(void *system, const char *options) { return 0; }

int ipmi_sim_module_init(void *system, const char *options) {
    ipmi_emu_register_group_extension_handler(DCMI, power_reading, NULL);
    return 0;
}
