#pragma once
#include <stdint.h>

struct Registers {
    volatile uint32_t ICACHECNF, DEMCR, CTRL, CYCCNT, CRV, BITMODE, PRESCALER, CHENSET;
    volatile uint32_t TASKS_START, TASKS_STOP, TASKS_CLEAR, CC[1], EVENTS_COMPARE[1];
    struct {
        volatile uintptr_t EEP, TEP;
    } CH[20];
};
extern Registers registers[6];
#define NRF_NVMC (&registers[0])
#define CoreDebug (&registers[1])
#define DWT (&registers[2])
#define NRF_WDT (&registers[3])
#define NRF_TIMER4 (&registers[4])
#define NRF_PPI (&registers[5])

enum {
    TIMER_BITMODE_BITMODE_32Bit,
    NVMC_ICACHECNF_CACHEEN_Msk,
    CoreDebug_DEMCR_TRCENA_Msk,
    DWT_CTRL_CYCCNTENA_Msk,
    NRF_GPIO_PIN_DIR_OUTPUT,
    NRF_GPIO_PIN_INPUT_CONNECT,
    NRF_GPIO_PIN_PULLUP,
    NRF_GPIO_PIN_S0S1,
    NRF_GPIO_PIN_NOSENSE
};
#define FLASHIAP_APP_ROM_END_ADDR 0x40000u

inline void nrf_gpio_cfg(uint32_t, int, int, int, int, int) {}
inline void nrf_gpio_pin_set(uint32_t) {}
inline uint32_t nrf_gpio_pin_read(uint32_t) { return 1; }

namespace mbed {
struct FlashIAP {
    int init() { return 0; }
    int erase(uint32_t, uint32_t) { return 0; }
    int program(const void *, uint32_t, uint32_t) { return 0; }
};
}
