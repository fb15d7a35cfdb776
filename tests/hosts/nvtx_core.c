/* Every form of NVTX's ranges, marks and names. It prints the depths that push and pop return. */
#include "tests/hosts/host.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

static nvtxEventAttributes_t attributes;

static const nvtxEventAttributes_t *with(int type, nvtxMessageValue_t message) {
    attributes = (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                         .size = sizeof attributes,
                                         .messageType = type,
                                         .message = message};
    return &attributes;
}
#define ASCII(text) with(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = (text)})
#define WIDE(text) with(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = (text)})
#define REGISTERED(id) with(NVTX_MESSAGE_TYPE_REGISTERED, (nvtxMessageValue_t){.registered = (id)})

static void *end_elsewhere(void *range) {
    nvtxNameOsThreadW((uint32_t)pthread_self(), L"worker");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void push_and_pop(nvtxDomainHandle_t domain) {
    char changing[] = "push A";
    printf("%d ", nvtxRangePushA(changing));
    changing[5] = 'B';
    printf("%d ", nvtxRangePushA(changing));
    printf("%d ", nvtxRangePushW(L"push \u00e9\u4e16\U0001F600"));
    printf("%d ",
           nvtxDomainRangePushEx(domain, REGISTERED(nvtxDomainRegisterStringA(domain, "own"))));
    printf("%d ", nvtxRangePushEx(WIDE(L"push Ex")));
    for (int i = 0; i < 5; i++)
        printf("%d ", nvtxRangePop());
    printf("%d\n", nvtxDomainRangePop(domain));
}

int main(void) {
    nvtxNameOsThreadA(gettid(), "main thread");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver"), wide = nvtxDomainCreateW(L"wide");
    push_and_pop(domain);

    nvtxMarkA("mark A");
    nvtxMarkW(L"mark W");
    nvtxMarkEx(ASCII("mark Ex"));
    nvtxDomainMarkEx(wide, REGISTERED(nvtxDomainRegisterStringW(wide, L"mark registered")));
    nvtxMarkA(NULL);
    nvtxMarkEx(NULL);

    nvtxRangeId_t first = nvtxRangeStartA("start A");
    nvtxRangeEnd(nvtxRangeStartW(L"start W"));
    nvtxRangeEnd(nvtxRangeStartEx(ASCII("start Ex")));
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, ASCII("start in domain")));
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, end_elsewhere, &first) == 0);
    pthread_join(thread, NULL);

    nvtxResourceAttributes_t resource = {
        .version = NVTX_VERSION,
        .size = sizeof resource,
        .identifierType = NVTX_RESOURCE_TYPE_GENERIC_POINTER,
        .identifier.pValue = host_allocate() + 100,
        .messageType = NVTX_MESSAGE_TYPE_ASCII,
        .message.ascii = "resource",
    };
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(domain, &resource));
    resource.identifierType = NVTX_RESOURCE_TYPE_GENERIC_HANDLE;
    resource.message.ascii = "not memory";
    nvtxDomainResourceCreate(domain, &resource);
    nvtxDomainDestroy(domain);
}
