/* Five steps, in which a graph on one stream waits for a kernel on another. */
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

static void layer(const char *name, int kernels, cudaStream_t stream)
{
    nvtxRangePushA(name);
    while (kernels--)
        spin<<<1, 1, 0, stream>>>(1000000);
    nvtxRangePop();
}

int main()
{
    cudaStream_t decoding, encoding;
    cudaEvent_t encoded;
    cudaGraph_t graph;
    cudaGraphExec_t decoder;
    cudaStreamCreate(&decoding);
    cudaStreamCreate(&encoding);
    cudaEventCreate(&encoded);

    cudaStreamBeginCapture(decoding, cudaStreamCaptureModeGlobal);
    nvtxRangePushA("decoder");
    layer("attention", 1, decoding);
    layer("mlp", 2, decoding);
    nvtxRangePop();
    cudaStreamEndCapture(decoding, &graph);
    cudaGraphInstantiate(&decoder, graph, 0);

    for (int step = 0; step < 5; step++) {
        nvtxRangePushA("step");
        layer("encoder", 1, encoding);
        cudaEventRecord(encoded, encoding);
        cudaStreamWaitEvent(decoding, encoded);
        cudaGraphLaunch(decoder, decoding);
        cudaStreamSynchronize(decoding);
        nvtxRangePop();
    }
    return cudaGetLastError() != cudaSuccess;
}
