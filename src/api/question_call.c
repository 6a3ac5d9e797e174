/* Turns the caller's options into a question, has the call's body answer it, and adds the notes that every answer
 * carries. If a later file changes the ranks of earlier ones, the question is answered a second time; see
 * pipeline.c. */
#include "api/question_call.h"

enum { NARROWEST_SCREEN = 60 };

void apply_order(question_call *call)
{
    if (call->query.sort)
        call->ordered_by = order_rows(call->answer->rows, call->query.sort);
}

bool start_screen(question_call *call, screen *out)
{
    const opl_query *query = &call->query;
    *out = (screen){.text = {.arena = &call->scratch},
                    .markdown = {.arena = &call->scratch},
                    .width = MAX(query->screen_width, NARROWEST_SCREEN),
                    .colour = query->screen_colour,
                    .most_rows = query->limit,
                    .is_raw = query->raw,
                    .is_grouped = query->by != NULL,
                    .ordered_by = call->ordered_by,
                    .arguments = query->screen_arguments ? query->screen_arguments : "PATH"};
    return query->screen_width > 0;
}

void keep_screen(question_call *call, const screen *painted)
{
    call->answer->screen = arena_copy(&call->answer->arena, painted->text.at, painted->text.count);
    call->answer->markdown = arena_copy(&call->answer->arena, painted->markdown.at, painted->markdown.count);
}

static void answer_call(void *context)
{
    question_call *call = context;
    opl_query *query = &call->query;
    copy_options(query, sizeof *query, call->given);
    opl_table *answer = call->answer = handle_new(sizeof(opl_table));
    question *question = &call->question;
    size_t most_rows = query->limit ? query->limit : SIZE_MAX;
    *question = (struct question){.scratch = &call->scratch,
                                  .answer = &answer->arena,
                                  .data = &call->handle->provider,
                                  .has_window = call->handle->link_options.has_window,
                                  .raw = query->raw,
                                  .unfolded = query->limit == SIZE_MAX,
                                  .infers = call->handle->link_options.infers,
                                  .peak_tflops = query->peak_tflops,
                                  .peak_gbps = query->peak_gbps,
                                  .tokens = query->tokens,
                                  .has_step_range = call->handle->link_options.step_range != NULL,
                                  .shows_critical = query->critical,
                                  .is_ordered = query->sort != NULL,
                                  .is_per_step = query->per_step,
                                  .speedups = query->speedups,
                                  .removals = query->removals,
                                  .fixes = query->fixes,
                                  .uses_graphs = query->graphs,
                                  /* The first rows in another order may be any of them. */
                                  .limit = query->sort ? SIZE_MAX : most_rows};
    question->chosen.ranks = parse_number_set(&call->scratch, "--rank", query->ranks);
    question->chosen.steps = parse_number_set(&call->scratch, "--steps", query->steps);
    question->chosen.kinds = parse_step_kinds(query->kinds);
    question->has_kinds = question->chosen.kinds != 0;
    question->chosen.phases = parse_phases(query->phases);
    question->chosen.module = parse_module(&call->scratch, query->module);
    question->chosen.op = parse_shown_name(&call->scratch, query->op);
    question->chosen.kernel = parse_shown_name(&call->scratch, query->kernel);
    question->needs = selection_needs(&question->chosen);
    if (query->step_time &&
        (!parse_duration(slice_of(query->step_time), &question->step_time_ns) || !question->step_time_ns))
        fail(FAIL_USAGE, "--step-time takes a time with its unit, as in 51ms; not '%s'", query->step_time);

    call->body(call);
    if (query->sort && !call->ordered_by)
        fail(FAIL_USAGE, "%s has no --sort; `opledger %s --help` lists its options", answer->rows->command,
             answer->rows->command);
    if (!call->read_no_traces)
        add_run_notes(answer->rows, question);
    table_keep_first(answer->rows, most_rows);
    if (table_detail(answer->rows, IN_STEPS))
        table_keep_first(table_detail(answer->rows, IN_STEPS), most_rows);
    EACH(note, &answer->rows->notes) {
        text printable = {.arena = &answer->arena};
        add_printable(&printable, *note);
        vec_push(&answer->arena, &answer->printable_notes, text_string(&printable));
    }
}

opl_status answer_question(opl_table **out, question_call *call, opl_error *error)
{
    opl_status status = api_call(answer_call, call, error);
    if (status != OPL_OK && call->handle->must_answer_again) {
        arena_clear(&call->scratch);
        handle_free(call->answer);
        call->answer = NULL;
        status = api_call(answer_call, call, error);
    }
    arena_clear(&call->scratch);
    pipeline_end_question(call->handle);
    if (status != OPL_OK)
        handle_free(call->answer);
    *out = status == OPL_OK ? call->answer : NULL;
    return status;
}
