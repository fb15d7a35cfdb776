/* thrashing: the host and tiny kernels take turns at one page, faster than it can move. */
#include "workloads/workload.h"

struct Mailbox {
    int request;
    int reply;
};

__global__ void answer(volatile Mailbox *mailbox) {
    if (thread_index() != 0)
        return;
    mailbox->reply = 0;
    mailbox->reply = 2 * mailbox->request;
}

static int ask(volatile Mailbox *mailbox, int request) {
    mailbox->request = request;
    LAUNCH(answer, 1, nullptr, mailbox);
    check(cudaDeviceSynchronize());
    return mailbox->reply;
}

int main(int argc, char **argv) {
    const Options options(argc, argv);
    MANAGED_ARRAY(Mailbox, mailbox, sizeof(Mailbox));
    if (options.is_fixed) {
        ADVISE(mailbox, sizeof(Mailbox), cudaMemAdviseSetPreferredLocation, HOST);
        ADVISE(mailbox, sizeof(Mailbox), cudaMemAdviseSetAccessedBy, 0);
    }
    for (int request = 1; request <= 40; request++) {
        const Region region("exchange");
        require(ask(mailbox, request) == 2 * request, "wrong reply");
    }
    check(cudaFree(mailbox));
}
