/* A program that knows nothing of opledger: ranges that begin or end with NVTX's calls for payloads. */
#include <assert.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stddef.h>

#define MESSAGE NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE
#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define HAS(name) NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_##name
#define FIELDS(...) (nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}, sizeof((nvtxPayloadSchemaEntry_t[]){__VA_ARGS__})

static nvtxDomainHandle_t domain;

static uint64_t schema(uint64_t id, const nvtxPayloadSchemaEntry_t *fields, size_t bytes)
{
    nvtxPayloadSchemaAttr_t attributes = {.fieldMask = HAS(NAME) | HAS(TYPE) | HAS(ENTRIES) | HAS(NUM_ENTRIES) |
                                                       (id ? HAS(SCHEMA_ID) : 0),
                                          .name = "the schema",
                                          .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                          .entries = fields,
                                          .numEntries = bytes / sizeof *fields,
                                          .schemaId = id};
    return nvtxPayloadSchemaRegister(domain, &attributes);
}

static void range(uint64_t id, const void *payload, size_t size)
{
    nvtxPayloadData_t data = {id, size, payload};
    assert(nvtxRangePushPayload(domain, &data, 1) == 0 && nvtxRangePopPayload(domain, &data, 1) == 0);
}

int main(void)
{
    domain = nvtxDomainCreateA("library");
    assert(nvtxDomainIsEnabled(domain));

    /* As NCCL does: a core call pushes, and a payload call pops. */
    uint64_t count = 4, counted = schema(NVTX_PAYLOAD_SCHEMA_ID_STATIC_START, FIELDS({.type = TYPE(UINT64)}));
    nvtxPayloadData_t data = {counted, sizeof count, &count};
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = "core"};
    for (int at = 0; at < 3; at++)
        assert(nvtxDomainRangePushEx(domain, &event) == 0 && nvtxRangePopPayload(domain, &data, 1) == 0);
    nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &event), &data, 1);

    range(counted, &count, sizeof count);
    range(12345, &count, sizeof count);

    struct {
        char flag;
        int16_t sizes[3];
        double share;
        const char *text;
    } aligned = {.text = "pointer"};
    uint64_t pointing = schema(
        0, FIELDS({.type = TYPE(CHAR)},
                  {.type = TYPE(INT16), .flags = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE, .arrayOrUnionDetail = 3},
                  {.type = TYPE(DOUBLE)}, {.type = TYPE(CSTRING), .flags = MESSAGE}));
    range(pointing, &aligned, sizeof aligned);
    range(pointing, &aligned, 20); /* too short to hold the message */

    const char embedded[] = "....embedded and more";
    range(schema(0, FIELDS({.type = TYPE(CSTRING), .flags = MESSAGE, .arrayOrUnionDetail = 8, .offset = 4})), embedded,
          sizeof embedded);
    nvtxStringHandle_t handle = nvtxDomainRegisterStringA(domain, "registered");
    range(schema(0, FIELDS({.type = TYPE(NVTX_REGISTERED_STRING_HANDLE), .flags = MESSAGE})), (const void *)&handle,
          sizeof(void *));

    data = (nvtxPayloadData_t){pointing, sizeof aligned, &aligned};
    aligned.text = "started";
    nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, &data, 1));
    aligned.text = "attached";
    event.messageType = NVTX_MESSAGE_UNKNOWN;
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.reserved0 = 1;
    event.payload.ullValue = (uintptr_t)&data;
    assert(nvtxDomainRangePushEx(domain, &event) == 0 && nvtxDomainRangePop(domain) == 0);

    nvtxMarkPayload(domain, &data, 1);
    nvtxEventSubmit(domain, &data, 1);
    return 0;
}
