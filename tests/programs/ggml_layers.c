/* ggml_layers FILE: records three runs of a two-layer graph that is named as llama.cpp names its own. */
#include <assert.h>
#include <ggml-cpu.h>
#include <opledger/ggml.h>

enum { WIDTH = 16, HIDDEN = 32, TOKENS = 4, LAYERS = 2, RUNS = 3 };

static struct ggml_tensor *filled(struct ggml_context *context, int columns, int rows)
{
    return ggml_set_f32(ggml_new_tensor_2d(context, GGML_TYPE_F32, columns, rows), 0.25f);
}

static struct ggml_tensor *model(struct ggml_context *graph, struct ggml_context *weights)
{
    struct ggml_tensor *x = ggml_scale(graph, filled(weights, WIDTH, TOKENS), 2);
    for (int layer = 0; layer < LAYERS; layer++) {
        struct ggml_tensor *up = ggml_format_name(filled(weights, WIDTH, HIDDEN), "blk.%d.ffn_up.weight", layer);
        x = ggml_silu(graph, ggml_mul_mat(graph, up, x)); /* known by its weight, and by the node before */
        x = ggml_reshape_2d(graph, x, HIDDEN, TOKENS);
        x = ggml_format_name(ggml_mul_mat(graph, filled(weights, HIDDEN, WIDTH), x), "ffn_out-%d", layer);
    }
    return ggml_set_name(ggml_sum(graph, x), "result_output");
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    static _Alignas(64) char memory[1 << 20];
    struct ggml_context *weights = ggml_init((struct ggml_init_params){sizeof memory, memory, false});
    struct ggml_context *context = ggml_init((struct ggml_init_params){1 << 22, NULL, true});
    struct ggml_tensor *result = model(context, weights);
    ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(memory, sizeof memory);
    for (struct ggml_tensor *t = ggml_get_first_tensor(weights); t; t = ggml_get_next_tensor(weights, t))
        t->buffer = buffer;
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);

    ggml_backend_t cpu = ggml_backend_cpu_init();
    ggml_backend_cpu_set_n_threads(cpu, 1);
    ggml_backend_sched_t scheduler = ggml_backend_sched_new(&cpu, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, false);
    assert(ggml_backend_sched_graph_compute(scheduler, graph) == GGML_STATUS_SUCCESS);
    float plain = ggml_get_f32_1d(result, 0);

    static opl_ggml observer;
    ggml_backend_sched_set_eval_callback(scheduler, opl_ggml_callback, &observer);
    opl_capture *capture;
    assert(!opl_capture_start(&capture, argv[1], NULL));
    for (int run = 0; run < RUNS; run++) {
        ggml_set_f32(result, 0);
        opl_begin(OPL_STEP, opl_intern("decode"));
        assert(ggml_backend_sched_graph_compute(scheduler, graph) == GGML_STATUS_SUCCESS);
        opl_end();
        assert(plain > 0 && ggml_get_f32_1d(result, 0) == plain);
    }
    assert(!opl_capture_stop(capture));
    ggml_backend_sched_free(scheduler);
    ggml_backend_free(cpu);
    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    ggml_free(weights);
    return 0;
}
