/* A program that knows nothing of opledger: every way to make an NVTX range. `fork` has children; `mark` no range. */
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static nvtxEventAttributes_t event(int type, nvtxMessageValue_t message)
{
    return (nvtxEventAttributes_t){
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = type, .message = message};
}

static void *end_range(void *id)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void every_form(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t plain = event(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = "event"});
    nvtxEventAttributes_t registered =
        event(NVTX_MESSAGE_TYPE_REGISTERED,
              (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringA(domain, "registered")});
    assert(nvtxRangePushA("ascii") == 0 && nvtxRangePushW(L"wide \u00e9\u5c42") == 1 && nvtxRangePushEx(&plain) == 2);
    assert(nvtxDomainRangePop(domain) < 0 && nvtxDomainRangePushEx(domain, &registered) == 0);
    assert(nvtxRangePop() == 2 && nvtxDomainRangePop(domain) == 0 && nvtxRangePop() == 1 && nvtxRangePop() == 0);

    for (int at = 0; at < 300; at++)
        assert(nvtxRangePushA("deep") == at);
    for (int at = 300; at--;)
        assert(nvtxRangePop() == at);

    nvtxRangeId_t ids[100];
    for (int at = 0; at < 100; at++)
        ids[at] = nvtxRangeStartA("started");
    pthread_t thread;
    assert(!pthread_create(&thread, NULL, end_range, ids) && !pthread_join(thread, NULL));
    for (int at = 0; at < 100; at++)
        nvtxRangeEnd(ids[at]); /* the first for a second time */
}

static void range(const char *name)
{
    nvtxRangePushA(name);
    nvtxRangePop();
}

static void with_children(void)
{
    range("parent");
    for (int at = 0; at < 2; at++) {
        if (!fork()) {
            range("child");
            exit(0);
        }
        int status;
        assert(wait(&status) > 0 && !status);
    }
    range("parent");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        every_form();
    else if (!strcmp(argv[1], "fork"))
        with_children();
    else
        nvtxMarkA("mark");
    return 0;
}
