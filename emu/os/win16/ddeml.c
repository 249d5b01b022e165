/*
 * DDEML. Instances, strings and data have their lifetimes. No other program runs, so no server ever
 * answers, no client ever asks, and the callback is never called.
 */
#include <string.h>
#include <strings.h>

#include "os/win16/blocks.h"
#include "os/win16/objects.h"
#include "os/win16/pointers.h"

#define LONGEST_STRING 255U
#define DNS_REGISTER 1U
#define DNS_UNREGISTER 2U

enum dde_error {
    DMLERR_INVALIDPARAMETER = 0x4006,
    DMLERR_MEMORY_ERROR = 0x4008,
    DMLERR_NO_CONV_ESTABLISHED = 0x400A,
    DMLERR_SYS_ERROR = 0x400F
};

typedef struct dde_instance {
    uint16_t error;
} dde_instance;

/* Each use after the first is a record with the same value, so that it is counted too. */
typedef struct dde_string {
    uint16_t instance;
    bool is_service;
    char text[LONGEST_STRING + 1];
} dde_string;

typedef struct dde_data {
    uint16_t instance, selector;
    uint32_t size;
} dde_data;

/* The handle that is this argument, or 0 if it names no live object of the kind. */
static uint16_t handle_argument(kernel_call *call, unsigned index, emu16_object_kinds kind)
{
    return object_check(call, word_argument(call, index), kind) != NULL ? word_argument(call, index)
                                                                        : 0;
}

static uint16_t instance_argument(kernel_call *call)
{
    return handle_argument(call, 0, KIND(DDE_INSTANCE));
}

/* Keeps the error for DdeGetLastError, and returns 0. */
static uint32_t fail(kernel *k, uint16_t instance, enum dde_error error)
{
    if (object_find(k, instance, KIND(DDE_INSTANCE)) != NULL)
        OBJECT_EDIT(k, instance, dde_instance)->error = (uint16_t)error;
    return 0;
}

/* Strings and data both start with their instance. Gives its next one: start from 0, and stop at 0.
 */
static uint16_t next_of(const kernel *k, uint16_t instance, emu16_object_kind kind, uint16_t handle)
{
    while ((handle = object_next(k, kind, handle)) != 0 &&
           *OBJECT_DATA(k, handle, uint16_t) != instance)
        continue;
    return handle;
}

/* ---- Strings ---- */

static uint32_t create_string(kernel_call *call)
{
    kernel *k = call->k;
    const uint16_t instance = instance_argument(call);
    uint32_t length = 0;
    const char *text = instance == 0 || call->arguments[1] == 0
                           ? NULL
                           : call_string_part(call, call->arguments[1], LONGEST_STRING, &length);
    if (text == NULL || length == 0)
        return 0;
    dde_string made = {.instance = instance};
    memcpy(made.text, text, length);
    uint16_t handle = 0;
    while ((handle = next_of(k, instance, EMU16_OBJECT_DDE_STRING, handle)) != 0) {
        if (strcasecmp(OBJECT_DATA(k, handle, dde_string)->text, made.text) == 0)
            return object_record(k, EMU16_OBJECT_DDE_STRING, handle) != 0
                       ? handle
                       : fail(k, instance, DMLERR_MEMORY_ERROR);
    }
    handle = object_create_copy(call, EMU16_OBJECT_DDE_STRING, &made, sizeof made);
    return handle != 0 ? handle : fail(k, instance, DMLERR_MEMORY_ERROR);
}

/* The row's value is true to add a use, and false to take one away. No string is always valid. */
static uint32_t count_string(kernel_call *call)
{
    const uint16_t instance = instance_argument(call);
    if (instance == 0 || call->arguments[1] == 0)
        return instance != 0;
    const uint16_t handle = handle_argument(call, 1, KIND(DDE_STRING));
    if (handle == 0)
        return fail(call->k, instance, DMLERR_INVALIDPARAMETER);
    return call->service->value ? object_record(call->k, EMU16_OBJECT_DDE_STRING, handle) != 0
                                : object_forget(call->k, KIND(DDE_STRING), handle);
}

static const char *string_argument(kernel_call *call, unsigned index)
{
    const uint16_t handle = handle_argument(call, index, KIND(DDE_STRING));
    return handle != 0 ? OBJECT_DATA(call->k, handle, dde_string)->text : "";
}

static uint32_t query_string(kernel_call *call)
{
    const char *text = instance_argument(call) != 0 ? string_argument(call, 1) : "";
    return call->arguments[2] == 0
               ? (uint32_t)strlen(text)
               : call_give_text(call, call->arguments[2],
                                (int)smaller(call->arguments[3], INT16_MAX), text);
}

static uint32_t compare_strings(kernel_call *call)
{
    const char *first = string_argument(call, 0);
    const int order = strcasecmp(first, string_argument(call, 1));
    return (uint32_t)((order > 0) - (order < 0));
}

/* ---- Data, which lies in a global block so that the program can reach it ---- */

static void destroy_data(kernel *k, uint16_t handle)
{
    block_free_if_plain(k, OBJECT_DATA(k, handle, dde_data)->selector);
    object_destroy(k, handle);
}

/* The second to fourth arguments are the bytes, their count, and their offset in the data. */
static bool store_bytes(kernel_call *call, uint16_t handle)
{
    kernel *k = call->k;
    dde_data *data = OBJECT_EDIT(k, handle, dde_data);
    const uint64_t end = (uint64_t)call->arguments[2] + call->arguments[3];
    if (end > block_largest_size(k))
        return false;
    const uint32_t size = larger(data->size, (uint32_t)end);
    const uint16_t selector = block_find_plain(k, data->selector) != 0
                                  ? block_resize(k, data->selector, larger(size, 1),
                                                 GMEM_MOVEABLE | GMEM_ZEROINIT, EMU16_CAUSE_OTHER)
                                  : block_create_for_system(k, larger(size, 1));
    if (selector == 0)
        return false;
    *data = (dde_data){data->instance, selector, size};
    return call->arguments[1] == 0 ||
           call_copy_huge(call, huge_add(emu16_make_far(selector, 0), call->arguments[3]),
                          call->arguments[1], call->arguments[2]);
}

static uint32_t create_data(kernel_call *call)
{
    const dde_data made = {.instance = instance_argument(call)};
    if (made.instance == 0)
        return 0;
    (void)handle_argument(call, 4, KIND(DDE_STRING));
    const uint16_t handle = object_create_copy(call, EMU16_OBJECT_DDE_DATA, &made, sizeof made);
    if (handle != 0 && store_bytes(call, handle))
        return handle;
    if (handle != 0)
        destroy_data(call->k, handle);
    return fail(call->k, made.instance, DMLERR_MEMORY_ERROR);
}

/* The data that is the first argument, or NULL. */
static const dde_data *data_argument(kernel_call *call)
{
    const uint16_t handle = handle_argument(call, 0, KIND(DDE_DATA));
    return handle != 0 ? OBJECT_DATA(call->k, handle, dde_data) : NULL;
}

static uint32_t add_data(kernel_call *call)
{
    const dde_data *data = data_argument(call);
    if (data == NULL)
        return 0;
    return store_bytes(call, word_argument(call, 0))
               ? word_argument(call, 0)
               : fail(call->k, data->instance, DMLERR_MEMORY_ERROR);
}

static uint32_t get_data(kernel_call *call)
{
    const dde_data *data = data_argument(call);
    if (data == NULL || call->arguments[1] == 0)
        return data != NULL ? data->size : 0;
    const uint32_t size = smaller(excess(data->size, call->arguments[3]), call->arguments[2]);
    call_copy_huge(call, call->arguments[1],
                   huge_add(emu16_make_far(data->selector, 0), call->arguments[3]), size);
    return size;
}

static uint32_t access_data(kernel_call *call)
{
    const dde_data *data = data_argument(call);
    if (data != NULL && call->arguments[1] != 0)
        call_write_huge(call, call->arguments[1], &data->size, sizeof data->size);
    return data != NULL ? emu16_make_far(data->selector, 0) : 0;
}

static uint32_t unaccess_data(kernel_call *call)
{
    return data_argument(call) != NULL;
}

static uint32_t free_data(kernel_call *call)
{
    const bool exists = data_argument(call) != NULL;
    if (exists)
        destroy_data(call->k, word_argument(call, 0));
    return exists;
}

/* ---- Instances and conversations ---- */

/* Returns 0 for success. An instance that exists already only has its filters changed. */
static uint32_t initialize(kernel_call *call)
{
    uint32_t id = 0;
    if (!call_read_huge(call, call->arguments[0], &id, sizeof id) || id != 0)
        return object_find(call->k, (uint16_t)id, KIND(DDE_INSTANCE)) != NULL
                   ? 0
                   : DMLERR_INVALIDPARAMETER;
    id = object_create(call, EMU16_OBJECT_DDE_INSTANCE, sizeof(dde_instance));
    if (id == 0)
        return DMLERR_SYS_ERROR;
    call_write_huge(call, call->arguments[0], &id, sizeof id);
    return 0;
}

static uint32_t uninitialize(kernel_call *call)
{
    kernel *k = call->k;
    const uint16_t instance = instance_argument(call);
    if (instance == 0)
        return false;
    for (uint16_t data; (data = next_of(k, instance, EMU16_OBJECT_DDE_DATA, 0)) != 0;)
        destroy_data(k, data);
    for (uint16_t string; (string = next_of(k, instance, EMU16_OBJECT_DDE_STRING, 0)) != 0;)
        object_forget(k, KIND(DDE_STRING), string);
    object_destroy(k, instance);
    return true;
}

static uint32_t get_last_error(kernel_call *call)
{
    const uint16_t instance = instance_argument(call);
    if (instance == 0)
        return DMLERR_INVALIDPARAMETER;
    const uint16_t error = OBJECT_DATA(call->k, instance, dde_instance)->error;
    OBJECT_EDIT(call->k, instance, dde_instance)->error = 0;
    return error;
}

/* With no string, all the instance's names are unregistered. */
static uint32_t name_service(kernel_call *call)
{
    const uint16_t instance = instance_argument(call);
    const uint16_t named = handle_argument(call, 1, KIND(DDE_STRING));
    const uint16_t command = word_argument(call, 3);
    if (instance == 0 || (named == 0 && (call->arguments[1] != 0 || (command & DNS_REGISTER))))
        return fail(call->k, instance, DMLERR_INVALIDPARAMETER);
    for (uint16_t each = 0;
         (each = next_of(call->k, instance, EMU16_OBJECT_DDE_STRING, each)) != 0;) {
        if ((named == 0 || each == named) && (command & (DNS_REGISTER | DNS_UNREGISTER)))
            OBJECT_EDIT(call->k, each, dde_string)->is_service = command & DNS_REGISTER;
    }
    return true;
}

/* In Windows a program could answer itself, so to fail then would be wrong. */
static uint32_t connect_to_service(kernel_call *call)
{
    const uint16_t instance = instance_argument(call);
    const char *wanted = string_argument(call, 1);
    (void)string_argument(call, 2);
    for (uint16_t each = 0; (each = object_next(call->k, EMU16_OBJECT_DDE_STRING, each)) != 0;) {
        const dde_string *name = OBJECT_DATA(call->k, each, dde_string);
        if (name->is_service && (*wanted == '\0' || strcasecmp(wanted, name->text) == 0))
            return call_unsupported(call, "to a service of the same program");
    }
    return fail(call->k, instance, DMLERR_NO_CONV_ESTABLISHED);
}

static uint32_t has_instance(kernel_call *call)
{
    return instance_argument(call) != 0;
}

/* The first argument is a conversation, or the one at the row's value is. None ever exists. */
static uint32_t refuse_conversation(kernel_call *call)
{
    if (call->arguments[call->service->value] != 0)
        object_tell_misuse(call, word_argument(call, call->service->value), EMU16_OBJECT_UNKNOWN,
                           "a DDE conversation");
    for (uint16_t each = 0; (each = object_next(call->k, EMU16_OBJECT_DDE_INSTANCE, each)) != 0;)
        fail(call->k, each, DMLERR_NO_CONV_ESTABLISHED);
    return 0;
}

const service ddeml_services[] = {
    {2, "DdeInitialize", "ppdd:w", initialize, .traits = NONZERO_FAILS},
    {3, "DdeUninitialize", "d:w", uninitialize, .traits = ZERO_FAILS},
    {4, "DdeConnectList", "ddddp:d", connect_to_service, .traits = ZERO_FAILS},
    {5, "DdeQueryNextServer", "dd:d", refuse_conversation, .traits = ZERO_FAILS},
    {6, "DdeDisconnectList", "d:w", refuse_conversation, .traits = ZERO_FAILS},
    {7, "DdeConnect", "dddp:d", connect_to_service, .traits = ZERO_FAILS},
    {8, "DdeDisconnect", "d:w", refuse_conversation, .traits = ZERO_FAILS},
    {9, "DdeQueryConvInfo", "ddp:w", refuse_conversation, .traits = ZERO_FAILS},
    {10, "DdeSetUserHandle", "ddd:w", refuse_conversation, .traits = ZERO_FAILS},
    {11, "DdeClientTransaction", "pdddwwdp:d", refuse_conversation, ZERO_FAILS, .value = 2},
    {12, "DdeAbandonTransaction", "ddd:w", has_instance, .traits = ZERO_FAILS},
    {13, "DdePostAdvise", "ddd:w", has_instance, .traits = ZERO_FAILS},
    {14, "DdeCreateDataHandle", "dpdddww:d", create_data, .traits = ZERO_FAILS},
    {15, "DdeAddData", "dpdd:d", add_data, .traits = ZERO_FAILS},
    {16, "DdeGetData", "dpdd:d", get_data, .traits = 0},
    {17, "DdeAccessData", "dp:p", access_data, .traits = ZERO_FAILS},
    {18, "DdeUnaccessData", "d:w", unaccess_data, .traits = ZERO_FAILS},
    {19, "DdeFreeDataHandle", "d:w", free_data, .traits = ZERO_FAILS},
    {20, "DdeGetLastError", "d:w", get_last_error, .traits = 0},
    {21, "DdeCreateStringHandle", "dpw:d", create_string, .traits = ZERO_FAILS},
    {22, "DdeFreeStringHandle", "dd:w", count_string, ZERO_FAILS, .value = false},
    {23, "DdeQueryString", "ddpdw:d", query_string, .traits = 0},
    {24, "DdeKeepStringHandle", "dd:w", count_string, ZERO_FAILS, .value = true},
    {26, "DdeEnableCallback", "ddw:w", has_instance, .traits = ZERO_FAILS},
    {27, "DdeNameService", "dddw:d", name_service, .traits = ZERO_FAILS},
    {36, "DdeCmpStringHandles", "dd:w", compare_strings, .traits = 0},
    {37, "DdeReconnect", "d:d", refuse_conversation, .traits = ZERO_FAILS},
    {0}};
