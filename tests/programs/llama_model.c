/* llama_model MODEL FILE: writes a tiny Llama with blank weights, and records llama.cpp decoding with it. */
#include <assert.h>
#include <gguf.h>
#include <llama.h>
#include <opledger/ggml.h>

enum { WIDTH = 64, HIDDEN = 96, HEADS = 2, WORDS = 50, LAYERS = 2, STEPS = 3 };

static void write_model(const char *path)
{
    static const struct {
        const char *name;
        int columns, rows;
    } shared[] = {{"token_embd", WIDTH, WORDS}, {"output_norm", WIDTH, 1}, {"output", WIDTH, WORDS}},
      in_layer[] = {{"attn_norm", WIDTH, 1},     {"attn_q", WIDTH, WIDTH},      {"attn_k", WIDTH, WIDTH},
                    {"attn_v", WIDTH, WIDTH},    {"attn_output", WIDTH, WIDTH}, {"ffn_norm", WIDTH, 1},
                    {"ffn_gate", WIDTH, HIDDEN}, {"ffn_up", WIDTH, HIDDEN},     {"ffn_down", HIDDEN, WIDTH}};
    struct gguf_context *file = gguf_init_empty();
    gguf_set_val_str(file, "general.architecture", "llama");
    gguf_set_val_str(file, "tokenizer.ggml.model", "none");
    gguf_set_val_u32(file, "llama.vocab_size", WORDS);
    gguf_set_val_u32(file, "llama.context_length", 256);
    gguf_set_val_u32(file, "llama.embedding_length", WIDTH);
    gguf_set_val_u32(file, "llama.feed_forward_length", HIDDEN);
    gguf_set_val_u32(file, "llama.block_count", LAYERS);
    gguf_set_val_u32(file, "llama.attention.head_count", HEADS);
    gguf_set_val_f32(file, "llama.attention.layer_norm_rms_epsilon", 1e-5f);
    static _Alignas(64) char memory[1 << 20];
    struct ggml_context *weights = ggml_init((struct ggml_init_params){sizeof memory, memory, false});
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++) {
        struct ggml_tensor *weight = ggml_new_tensor_2d(weights, GGML_TYPE_F32, shared[i].columns, shared[i].rows);
        gguf_add_tensor(file, ggml_format_name(weight, "%s.weight", shared[i].name));
    }
    for (int layer = 0; layer < LAYERS; layer++) {
        for (size_t i = 0; i < sizeof in_layer / sizeof *in_layer; i++) {
            struct ggml_tensor *weight =
                ggml_new_tensor_2d(weights, GGML_TYPE_F32, in_layer[i].columns, in_layer[i].rows);
            gguf_add_tensor(file, ggml_format_name(weight, "blk.%d.%s.weight", layer, in_layer[i].name));
        }
    }
    bool is_written = gguf_write_to_file(file, path, false);
    assert(is_written);
    gguf_free(file);
    ggml_free(weights);
}

int main(int argc, char **argv)
{
    assert(argc == 3);
    write_model(argv[1]);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    assert(model);
    static opl_ggml observer;
    struct llama_context_params options = llama_context_default_params();
    options.n_threads = options.n_threads_batch = 1;
    options.cb_eval = opl_ggml_callback;
    options.cb_eval_user_data = &observer;
    struct llama_context *context = llama_init_from_model(model, options);
    assert(context);

    opl_capture *capture;
    int status = opl_capture_start(&capture, argv[2], NULL);
    assert(!status);
    llama_token tokens[] = {1, 2, 3, 4};
    for (int step = 0; step < STEPS; step++) {
        opl_begin_text(OPL_STEP, "decode");
        status |= llama_decode(context, llama_batch_get_one(tokens, step ? 1 : 4));
        opl_end();
    }
    status |= opl_capture_stop(capture);
    llama_free(context);
    llama_model_free(model);
    return status != 0;
}
