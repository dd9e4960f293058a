/* Events' codes and names. An event's name is that of its channel. */
#include "layer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_NATIVE_EVENTS = 1024 };

/* In the order of their codes. */
static const char *const presets[] = {
    "PAPI_L1_DCM",  "PAPI_L1_ICM",  "PAPI_L2_DCM",  "PAPI_L2_ICM",  "PAPI_L3_DCM",  "PAPI_L3_ICM",
    "PAPI_L1_TCM",  "PAPI_L2_TCM",  "PAPI_L3_TCM",  "PAPI_CA_SNP",  "PAPI_CA_SHR",  "PAPI_CA_CLN",
    "PAPI_CA_INV",  "PAPI_CA_ITV",  "PAPI_L3_LDM",  "PAPI_L3_STM",  "PAPI_BRU_IDL", "PAPI_FXU_IDL",
    "PAPI_FPU_IDL", "PAPI_LSU_IDL", "PAPI_TLB_DM",  "PAPI_TLB_IM",  "PAPI_TLB_TL",  "PAPI_L1_LDM",
    "PAPI_L1_STM",  "PAPI_L2_LDM",  "PAPI_L2_STM",  "PAPI_BTAC_M",  "PAPI_PRF_DM",  "PAPI_L3_DCH",
    "PAPI_TLB_SD",  "PAPI_CSR_FAL", "PAPI_CSR_SUC", "PAPI_CSR_TOT", "PAPI_MEM_SCY", "PAPI_MEM_RCY",
    "PAPI_MEM_WCY", "PAPI_STL_ICY", "PAPI_FUL_ICY", "PAPI_STL_CCY", "PAPI_FUL_CCY", "PAPI_HW_INT",
    "PAPI_BR_UCN",  "PAPI_BR_CN",   "PAPI_BR_TKN",  "PAPI_BR_NTK",  "PAPI_BR_MSP",  "PAPI_BR_PRC",
    "PAPI_FMA_INS", "PAPI_TOT_IIS", "PAPI_TOT_INS", "PAPI_INT_INS", "PAPI_FP_INS",  "PAPI_LD_INS",
    "PAPI_SR_INS",  "PAPI_BR_INS",  "PAPI_VEC_INS", "PAPI_RES_STL", "PAPI_FP_STAL", "PAPI_TOT_CYC",
    "PAPI_LST_INS", "PAPI_SYC_INS", "PAPI_L1_DCH",  "PAPI_L2_DCH",  "PAPI_L1_DCA",  "PAPI_L2_DCA",
    "PAPI_L3_DCA",  "PAPI_L1_DCR",  "PAPI_L2_DCR",  "PAPI_L3_DCR",  "PAPI_L1_DCW",  "PAPI_L2_DCW",
    "PAPI_L3_DCW",  "PAPI_L1_ICH",  "PAPI_L2_ICH",  "PAPI_L3_ICH",  "PAPI_L1_ICA",  "PAPI_L2_ICA",
    "PAPI_L3_ICA",  "PAPI_L1_ICR",  "PAPI_L2_ICR",  "PAPI_L3_ICR",  "PAPI_L1_ICW",  "PAPI_L2_ICW",
    "PAPI_L3_ICW",  "PAPI_L1_TCH",  "PAPI_L2_TCH",  "PAPI_L3_TCH",  "PAPI_L1_TCA",  "PAPI_L2_TCA",
    "PAPI_L3_TCA",  "PAPI_L1_TCR",  "PAPI_L2_TCR",  "PAPI_L3_TCR",  "PAPI_L1_TCW",  "PAPI_L2_TCW",
    "PAPI_L3_TCW",  "PAPI_FML_INS", "PAPI_FAD_INS", "PAPI_FDV_INS", "PAPI_FSQ_INS", "PAPI_FNV_INS",
    "PAPI_FP_OPS",  "PAPI_SP_OPS",  "PAPI_DP_OPS",  "PAPI_VEC_SP",  "PAPI_VEC_DP",  "PAPI_REF_CYC"};
enum { PRESETS = sizeof(presets) / sizeof(*presets) };

/* Any other name gets the next code when it is first looked up, for the life of the process. */
static const char *natives[MOST_NATIVE_EVENTS];
static pthread_mutex_t natives_lock = PTHREAD_MUTEX_INITIALIZER;

int erg_papi_event_name(int code, const char **name)
{
    unsigned preset = (unsigned)code - (unsigned)PAPI_PRESET_MASK;
    unsigned native = (unsigned)code - PAPI_NATIVE_MASK;
    pthread_mutex_lock(&natives_lock);
    *name = preset < PRESETS ? presets[preset] : native < MOST_NATIVE_EVENTS ? natives[native] : NULL;
    pthread_mutex_unlock(&natives_lock);
    return *name ? PAPI_OK : erg_papi_fail(PAPI_ENOEVNT, "0x%x is no event's code", (unsigned)code);
}

static int add_native(const char *name, int *code)
{
    pthread_mutex_lock(&natives_lock);
    int index = 0;
    while (index < MOST_NATIVE_EVENTS && natives[index] && strcmp(natives[index], name) != 0)
        index++;
    bool added = index < MOST_NATIVE_EVENTS && (natives[index] || (natives[index] = strdup(name)));
    pthread_mutex_unlock(&natives_lock);
    if (!added)
        return erg_papi_fail(PAPI_ENOMEM, "no room for the name %s; the limit is %d", name,
                             MOST_NATIVE_EVENTS);
    *code = PAPI_NATIVE_MASK | index;
    return PAPI_OK;
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    if (!name || !code || !*name || strlen(name) >= PAPI_MAX_STR_LEN)
        return erg_papi_fail(PAPI_EINVAL, "give a name of 1 to %d bytes, and a place for its code",
                             PAPI_MAX_STR_LEN - 1);
    for (int i = 0; i < PRESETS; i++)
        if (strcasecmp(name, presets[i]) == 0) {
            *code = PAPI_PRESET_MASK | i;
            return PAPI_OK;
        }
    int result = erg_papi_try(name);
    return result < 0 ? result : add_native(name, code);
}

int PAPI_event_code_to_name(int code, char *name)
{
    if (!name)
        return erg_papi_fail(PAPI_EINVAL, "the place for the name is NULL");
    const char *found;
    int result = erg_papi_event_name(code, &found);
    if (found)
        memcpy(name, found, strlen(found) + 1);
    return result;
}

int PAPI_query_event(int code)
{
    const char *name;
    int result = erg_papi_event_name(code, &name);
    return result < 0 ? result : erg_papi_try(name);
}

int PAPI_query_named_event(const char *name)
{
    int code = PAPI_NULL;
    int result = PAPI_event_name_to_code(name, &code);
    return result < 0 ? result : PAPI_query_event(code);
}
