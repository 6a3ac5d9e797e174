/* Trains a three-layer network with OpenCL, and records which layer each kernel and copy belongs to, forward and
 * backward. It needs no GPU: PoCL runs it on the CPU.
 *
 *     cc -O2 -Iinclude examples/opencl_model.c build/libopledger_record.a -lOpenCL -pthread -ldl -o build/opencl_model
 *     build/opencl_model build/model.opl
 *     build/opledger layers build/model.opl
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <opledger/record_devices.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 64, LAYERS = 3, INPUTS = 256, OUTPUTS = 16, WARM_UP_STEPS = 2, STEPS = 5 };
static const int widths[LAYERS + 1] = {INPUTS, 256, 128, OUTPUTS};

/* Every kernel takes (out, a, b, n, m), for a layer of n inputs and m outputs. */
static const char *source =
    "#define KERNEL(name) kernel void name(global float *out, global const float *a, global const float *b, int n, int "
    "m)\n"
    "#define ID get_global_id(0)\n"
    "KERNEL(matmul) { float s = 0; for (int k = 0; k < n; k++) s += a[ID / m * n + k] * b[k * m + ID % m]; out[ID] = "
    "s; }\n"
    "KERNEL(matmul_input_grad) { float s = 0; for (int k = 0; k < m; k++) s += a[ID / n * m + k] * b[ID % n * m + k];\n"
    "                            out[ID] = s; }\n"
    "KERNEL(matmul_weight_grad) { float s = 0; for (int k = 0; k < BATCH; k++) s += a[k * n + ID / m] * b[k * m + ID % "
    "m];\n"
    "                             out[ID] = s; }\n"
    "KERNEL(relu) { out[ID] = fmax(a[ID], 0.0f); }\n"
    "KERNEL(relu_grad) { out[ID] = b[ID] > 0 ? a[ID] : 0; }\n"
    "KERNEL(subtract) { out[ID] = a[ID] - b[ID]; }\n"
    "KERNEL(sgd) { out[ID] = a[ID] - 0.05f / BATCH * b[ID]; }\n";

enum { MATMUL, INPUT_GRAD, WEIGHT_GRAD, RELU, RELU_GRAD, SUBTRACT, SGD, KERNELS };
static const char *const kernel_names[KERNELS] = {
    "matmul", "matmul_input_grad", "matmul_weight_grad", "relu", "relu_grad", "subtract", "sgd"};
static const char *const layer_names[LAYERS] = {"fc1", "fc2", "head"};

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernels[KERNELS];
static cl_mem values[LAYERS + 1], grads[LAYERS + 1], weights[LAYERS], weight_grads[LAYERS], targets;
static uint64_t linear_links[LAYERS], relu_links[LAYERS];
static int device;

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d\n", what, status);
        exit(1);
    }
}

/* ---- Recorded calls. A real runtime would intern its names once, beforehand. ---- */

static void begin(opl_kind kind, const char *name)
{
    opl_begin(kind, opl_intern(name));
}

static void end_launch(opl_work work, cl_event event)
{
    work.size = sizeof work;
    work.device = device;
    work.token = event;
    opl_opencl_launch_end(&work);
    if (event)
        clReleaseEvent(event);
}

static void launch(int kernel, size_t items, cl_mem out, cl_mem a, cl_mem b, int layer)
{
    cl_mem buffers[] = {out, a, b};
    for (cl_uint at = 0; at < 3; at++)
        check(clSetKernelArg(kernels[kernel], at, sizeof(cl_mem), &buffers[at]), "clSetKernelArg");
    for (cl_uint at = 0; at < 2; at++)
        check(clSetKernelArg(kernels[kernel], 3 + at, sizeof(int), &widths[layer + at]), "clSetKernelArg");
    cl_event event = NULL;
    int is_recorded = opl_launch_begin(opl_intern("clEnqueueNDRangeKernel"));
    check(clEnqueueNDRangeKernel(queue, kernels[kernel], 1, NULL, &items, NULL, 0, NULL, is_recorded ? &event : NULL),
          kernel_names[kernel]);
    end_launch((opl_work){.kind = OPL_KERNEL, .name = opl_intern(kernel_names[kernel])}, event);
}

static void copy(opl_work_kind direction, cl_mem buffer, float *host, size_t bytes)
{
    opl_begin_runtime(OPL_DEVICE_COPY, bytes);
    cl_event event = NULL;
    int is_write = direction == OPL_COPY_TO_DEVICE;
    cl_event *wanted =
        opl_launch_begin(opl_intern(is_write ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer")) ? &event : NULL;
    check(is_write ? clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, host, 0, NULL, wanted)
                   : clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, bytes, host, 0, NULL, wanted),
          "a copy");
    end_launch((opl_work){.kind = direction, .bytes = bytes}, event);
    opl_end();
}

static cl_mem allocate(size_t floats, float *initial)
{
    cl_int status;
    size_t bytes = floats * sizeof(float);
    cl_mem buffer =
        clCreateBuffer(context, initial ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE, bytes, initial, &status);
    check(status, "clCreateBuffer");
    opl_note_memory(device, buffer, (int64_t)bytes);
    return buffer;
}

static void release(cl_mem buffer, size_t floats)
{
    opl_note_memory(device, buffer, -(int64_t)(floats * sizeof(float)));
    clReleaseMemObject(buffer);
}

/* ---- The model ---- */

static size_t batch_size(int level)
{
    return (size_t)BATCH * widths[level];
}

static size_t weight_size(int layer)
{
    return (size_t)widths[layer] * widths[layer + 1];
}

static void forward(int layer)
{
    begin(OPL_MODULE, layer_names[layer]);
    begin(OPL_OP, "linear");
    opl_add_tensor("float32", (int64_t[]){BATCH, widths[layer]}, 2);
    opl_add_tensor("float32", (int64_t[]){widths[layer], widths[layer + 1]}, 2);
    linear_links[layer] = opl_link_forward();
    cl_mem out = values[layer + 1] = allocate(batch_size(layer + 1), NULL);
    launch(MATMUL, batch_size(layer + 1), out, values[layer], weights[layer], layer);
    opl_end();
    if (layer < LAYERS - 1) {
        begin(OPL_OP, "relu");
        relu_links[layer] = opl_link_forward();
        launch(RELU, batch_size(layer + 1), out, out, out, layer);
        opl_end();
    }
    opl_end();
}

/* No module is open here: the links say whose work this is. */
static void backward(int layer)
{
    cl_mem grad = grads[layer + 1];
    if (layer < LAYERS - 1) {
        begin(OPL_OP, "relu_backward");
        opl_link_backward(relu_links[layer]);
        launch(RELU_GRAD, batch_size(layer + 1), grad, grad, values[layer + 1], layer);
        opl_end();
    }
    begin(OPL_OP, "linear_backward");
    opl_link_backward(linear_links[layer]);
    launch(WEIGHT_GRAD, weight_size(layer), weight_grads[layer], values[layer], grad, layer);
    if (layer > 0)
        launch(INPUT_GRAD, batch_size(layer), grads[layer], grad, weights[layer], layer);
    release(values[layer + 1], batch_size(layer + 1));
    opl_end();
}

static float random_value(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (float)(state >> 8) / (1 << 23) - 1;
}

/* Returns the mean squared error. */
static float train_step(void)
{
    static float inputs[BATCH * INPUTS], wanted[BATCH * OUTPUTS], errors[BATCH * OUTPUTS];
    begin(OPL_STEP, "train");
    begin(OPL_MODULE, "input");
    for (int at = 0; at < BATCH * INPUTS; at++)
        inputs[at] = random_value();
    for (int at = 0; at < BATCH * OUTPUTS; at++)
        wanted[at] = inputs[at / OUTPUTS * INPUTS + at % OUTPUTS];
    copy(OPL_COPY_TO_DEVICE, values[0], inputs, sizeof inputs);
    copy(OPL_COPY_TO_DEVICE, targets, wanted, sizeof wanted);
    opl_end();

    begin(OPL_MODULE, "model");
    for (int layer = 0; layer < LAYERS; layer++)
        forward(layer);
    opl_end();

    begin(OPL_MODULE, "loss");
    begin(OPL_OP, "squared_error");
    launch(SUBTRACT, batch_size(LAYERS), grads[LAYERS], values[LAYERS], targets, LAYERS - 1);
    opl_end();
    copy(OPL_COPY_TO_HOST, grads[LAYERS], errors, sizeof errors);
    opl_end();

    for (int layer = LAYERS; layer--;)
        backward(layer);

    begin(OPL_RANGE, "Optimizer.step");
    begin(OPL_OP, "sgd");
    for (int layer = 0; layer < LAYERS; layer++)
        launch(SGD, weight_size(layer), weights[layer], weights[layer], weight_grads[layer], layer);
    opl_end();
    opl_end();
    check(clFinish(queue), "clFinish");
    opl_end();

    float sum = 0;
    for (int at = 0; at < BATCH * OUTPUTS; at++)
        sum += errors[at] * errors[at];
    return sum / (BATCH * OUTPUTS);
}

static void set_up_opencl(void)
{
    cl_platform_id platform;
    cl_device_id id;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "Finding a platform (try installing pocl-opencl-icd)");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL), "clGetDeviceIDs");
    context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, id, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "clCreateCommandQueue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    char options[32];
    snprintf(options, sizeof options, "-DBATCH=%d", BATCH);
    check(clBuildProgram(program, 1, &id, options, NULL, NULL), "clBuildProgram");
    for (int at = 0; at < KERNELS; at++) {
        kernels[at] = clCreateKernel(program, kernel_names[at], &status);
        check(status, kernel_names[at]);
    }
    clReleaseProgram(program);
}

static void set_up_model(void)
{
    static float initial[256 * 256];
    values[0] = allocate(batch_size(0), NULL);
    targets = allocate(batch_size(LAYERS), NULL);
    for (int layer = 0; layer < LAYERS; layer++) {
        for (size_t at = 0; at < weight_size(layer); at++)
            initial[at] = 0.1f * random_value();
        weights[layer] = allocate(weight_size(layer), initial);
        weight_grads[layer] = allocate(weight_size(layer), NULL);
        grads[layer + 1] = allocate(batch_size(layer + 1), NULL);
    }
}

static void check_recorder(int error, const char *what)
{
    if (error) {
        fprintf(stderr, "%s: %s\n", what, strerror(error));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s OUTPUT.opl\n", argv[0]);
        return 2;
    }
    set_up_opencl();
    check_recorder(opl_opencl_device_add(&device, "opencl0", queue), "adding the device");
    set_up_model();

    /* A kernel's first launch compiles it, which would look like idle time. */
    float loss = 0;
    for (int step = 0; step < WARM_UP_STEPS; step++)
        loss = train_step();

    opl_capture *capture;
    check_recorder(opl_capture_start(&capture, argv[1], NULL), argv[1]);
    for (int step = 0; step < STEPS; step++)
        loss = train_step();
    check_recorder(opl_capture_stop(capture), argv[1]);
    printf("Recorded %d steps; the loss is %.3f. Next: opledger layers %s\n", STEPS, loss, argv[1]);
    return 0;
}
