/* Each rank packs a buffer on the GPU, and MPI carries it to the next. The argument says where the
 * buffers live: managed, pinned, device, or pool, which is one unnamed block with a field in it. */
#include "workloads/arrays.h"

#include <mpi.h>
#include <string>

constexpr size_t BYTES = 2 * MiB, COUNT = BYTES / sizeof(float), FIELD_BYTES = 8 * MiB;

static float *buffer_in(const std::string &kind, const char *name) {
    float *data = nullptr;
    if (kind == "pinned") {
        check(cudaMallocHost(&data, BYTES));
    } else if (kind == "device") {
        check(cudaMalloc(&data, BYTES));
    } else {
        check(cudaMallocManaged(&data, BYTES));
        name_array(data, name);
    }
    return data;
}

static void pass_on(const float *sent, float *received, int rank, int ranks) {
    MPI_Request request;
    MPI_Isend(sent, COUNT, MPI_FLOAT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &request);
    MPI_Recv(received, COUNT, MPI_FLOAT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const std::string kind = argc > 1 ? argv[1] : "managed";
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int last = (rank + ranks - 1) % ranks;
    float *field = nullptr;
    if (kind == "pool") {
        check(cudaMallocManaged(&field, 32 * MiB));
        fill_on_host(FIELD_BYTES / sizeof(float), field, 0);
    }
    float *const sent = field ? field + FIELD_BYTES / sizeof(float) : buffer_in(kind, "sent");
    float *const received = field ? sent + COUNT : buffer_in(kind, "received");
    for (int step = 0; step < 6; step++) {
        if (field)
            LAUNCH(add, FIELD_BYTES / sizeof(float), nullptr, FIELD_BYTES / sizeof(float), field,
                   field);
        LAUNCH(fill, COUNT, nullptr, COUNT, sent, static_cast<float>(rank + step));
        check(cudaDeviceSynchronize());
        pass_on(sent, received, rank, ranks);
        LAUNCH(increment, COUNT, nullptr, COUNT, received);
        require(peek(&received[COUNT - 1]) == static_cast<float>(last + step + 1), "wrong value");
    }
    MPI_Finalize();
}
