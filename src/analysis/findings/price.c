/* Prices each finding by replaying its fix, decides which are worth showing, and puts them in order. */
#include <assert.h>
#include <math.h>

#include "analysis/findings/diagnosis.h"
#include "base/sort.h"

/* Less than this share of a step is not worth a finding. */
#define WORTH_TELLING 0.03

/* A cause that spares the typical step may be one unlucky moment, so it must cost more to be told. Few steps show it,
 * so its mean is rough. */
#define WORTH_TELLING_IF_RARE 0.05
#define RARE_ERROR 0.3

/* A general remedy is more work and less sure than a specific one, so it leads only if it saves this many times as
 * much. */
#define GENERAL_HANDICAP 4

enum { JOINT_FINDINGS = 3 };

double priced_step_ns(const diagnosis *found)
{
    if (!found->real->refusal)
        return real_step_ns(found->real);
    /* Without a device `wall_ns` is the ops' time, which leaves out the waits for other ranks. */
    return found->basis.by_host && found->standings ? fmax((double)found->basis.median_ns, found->wall_ns)
                                                    : found->wall_ns;
}

bool is_worth_telling(const diagnosis *found, double saving_ns)
{
    return saving_ns > 0 && saving_ns >= WORTH_TELLING * priced_step_ns(found);
}

static double mean_step_ns(const prediction *made, const change *changes, size_t count)
{
    arena *scratch = arena_child(made->arena);
    step_samples samples = replay_logged(made, changes, count, scratch, NULL);
    double sum_ns = 0;
    EACH(each, &samples)
        sum_ns += sample_ns(each);
    arena_clear(scratch);
    return made->scale * sum_ns / (double)samples.count;
}

/* A loader that stalls every fourth step leaves the median step alone, and still slows the job. The mean would
 * credit the removal of waits with more overlap between streams, so those are left out. */
static void price_if_rare(diagnosis *found, finding *added, const change *fix)
{
    bool are_even = (double)found->basis.longest_ns < (1 + WORTH_TELLING_IF_RARE) * (double)found->basis.median_ns;
    if (found->real->steps < 3 || are_even || (found->real->computing_ns > 0 && added->picked->waits > 0))
        return;
    found->mean_step_ns = found->mean_step_ns > 0 ? found->mean_step_ns : mean_step_ns(found->real, NULL, 0);
    double mean_ns = found->mean_step_ns - mean_step_ns(found->real, fix, 1);
    if (mean_ns <= 2 * added->saved.saving_ns || mean_ns < WORTH_TELLING_IF_RARE * found->mean_step_ns)
        return;
    added->saved = (saving){mean_ns, (1 - RARE_ERROR) * mean_ns, (1 + RARE_ERROR) * mean_ns};
    added->is_rare = true;
    added->evidence =
        arena_printf(found->arena, "%s; most steps are spared, so the saving is a mean over all", added->evidence);
}

static void price_by_replay(diagnosis *found, finding *added)
{
    const picked_work *picked = added->picked;
    change fix = change_of(picked, NULL);
    added->is_replayed = true;
    /* Work that is too short to matter even on the critical path needs no replay. Waits and gaps can cost more. */
    double most_ns = (double)found->real->model->members.count * (picked->device_ns + picked->host_ns);
    if (picked->waits == 0 && !added->is_general && !is_worth_telling(found, 2 * most_ns))
        return;
    added->saved = predict_saving(found->real, &fix, 1);
    added->saved.high_ns = added->is_bound
                               ? fmax(added->saved.saving_ns, fmin(added->saved.high_ns, real_step_ns(found->real)))
                               : added->saved.high_ns;
    price_if_rare(found, added, &fix);
}

/* Without a replay, the ledger still bounds a saving: by idle time, or by device time until the host is the limit. */
static void price_by_ledger(const diagnosis *found, finding *added)
{
    double saving_ns = added->idle_ns > 0 ? added->idle_ns : added->picked ? added->picked->device_gain_ns : 0;
    if (added->idle_ns <= 0 && saving_ns > found->slack_ns) {
        saving_ns = found->slack_ns;
        added->evidence = arena_printf(found->arena, "%s; the host needs %s, which caps the saving", added->evidence,
                                       as_duration(found->host_busy_ns).text);
    }
    saving_ns = found->basis.by_host && found->standings ? saving_ns : fmin(saving_ns, found->wall_ns);
    added->saved = (saving){fmin(saving_ns, priced_step_ns(found)), NAN, NAN};
    added->is_bound = !added->is_guess;
}

void add_finding(diagnosis *found, finding added)
{
    assert(added.code && added.title && added.evidence && added.remedy && added.command);
    if (found->program == PROGRAM_JAX && !(added.remedy = remedy_for_jax(&added)))
        return;
    bool has_work = added.picked && added.picked->items;
    bool has_price = added.picked && found->work.model ? has_work : has_work || added.idle_ns > 0 || added.once_ns > 0;
    if (found->withholds_findings || !has_price)
        return;
    if (has_work && found->work.model)
        price_by_replay(found, &added);
    else if (added.once_ns <= 0)
        price_by_ledger(found, &added);
    if (added.is_certain && !is_worth_telling(found, added.saved.saving_ns))
        added.evidence = arena_printf(
            found->arena, "%s; but something else binds the step, so fixing only this saves little", added.evidence);
    if (has_work && !added.sources.count)
        added.sources = top_places(added.picked, PLACE_SOURCE);
    added.rank_ns = added.once_ns > 0 ? added.once_ns / (double)(found->basis.steps + 1)
                                      : added.saved.saving_ns / (added.is_general ? GENERAL_HANDICAP : 1);
    bool is_shown = !added.is_doubtful && added.saved.saving_ns >= added.least_share * priced_step_ns(found) &&
                    (added.once_ns > 0 || added.is_certain || is_worth_telling(found, added.saved.saving_ns));
    vec_push(found->arena, is_shown ? &found->findings : &found->minor_findings, added);
    if (is_shown && has_work && !added.is_general && !added.keeps_work)
        claim_work(added.picked);
}

static bool explains_verdict(const diagnosis *found, const finding *one)
{
    static const struct {
        const char *verdict, *findings;
    } explanations[] = {
        {"launches", "launch_bound"},
        {"data", "data_loading"},
        {"communication", "exposed_communication|straggler|waiting_for_peer|slow_stage|pipeline_bubble"},
        {"copies", "pageable_copies|exposed_copies"},
        {"host", "launch_bound|host_work|host_synchronisation|data_loading|compilation|cold_start|allocation|"
                 "garbage_collection|buffer_broadcast|unfused_optimizer|straggler"},
    };
    for (size_t at = 0; at < COUNT_OF(explanations); at++)
        if (!strcmp(found->verdict_code, explanations[at].verdict))
            return is_one_of(slice_of(one->code), explanations[at].findings);
    return false;
}

/* A verdict that names a cause is followed by its remedy, however little that would save. */
static void show_finding_of_verdict(diagnosis *found)
{
    EACH(each, &found->findings)
        if (explains_verdict(found, each))
            return;
    const finding *best = NULL;
    EACH(each, &found->minor_findings)
        best = explains_verdict(found, each) && (!best || each->saved.saving_ns > best->saved.saving_ns) ? each : best;
    if (best)
        vec_push(found->arena, &found->findings, *best);
}

static int compare_findings(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const finding *)b)->rank_ns, ((const finding *)a)->rank_ns);
}

void rank_findings(diagnosis *found)
{
    show_finding_of_verdict(found);
    vec_sort(found->arena, &found->findings, compare_findings, NULL);
    change fixes[JOINT_FINDINGS];
    size_t count = 0;
    for (; count < MIN(found->findings.count, JOINT_FINDINGS) && found->findings.at[count].is_replayed &&
           !found->findings.at[count].is_rare;
         count++)
        fixes[count] = change_of(found->findings.at[count].picked, NULL);
    found->joint_count = count > 1 ? count : 0;
    if (found->joint_count)
        found->joint = predict_saving(found->real, fixes, count);
}

const finding *finding_in_list(const finding_list *list, const char *code)
{
    EACH(each, list)
        if (!strcmp(each->code, code))
            return each;
    return NULL;
}

const finding *finding_by_code(const diagnosis *found, const char *code)
{
    const finding *one = finding_in_list(&found->findings, code);
    return one ? one : finding_in_list(&found->minor_findings, code);
}

static void leave_alone(const void *context, const replay_member *member, const node_label *label, outlook assumed,
                        label_change *effect)
{
    (void)context, (void)member, (void)label, (void)assumed, (void)effect;
}

change fix_of_finding(const diagnosis *found, const char *code, table *to)
{
    const char *words = arena_printf(found->arena, "--fix %s", shell_word(found->arena, code));
    const finding *one = finding_by_code(found, code);
    if (!one && !found->real->refusal) {
        text listed = {.arena = found->arena};
        EACH(each, &found->findings)
            text_printf(&listed, "%s%s", listed.count ? ", " : "it has ", each->code);
        fail(FAIL_USAGE, "this run has no finding '%s'; %s", code,
             listed.count ? text_string(&listed) : "it has none at all");
    }
    if (one && one->is_replayed && !one->is_rare)
        return change_of(one->picked, words);
    if (!found->real->refusal)
        table_note(to, "%s lies outside the typical step that replay predicts; `opledger findings` gives what it costs",
                   code);
    return one && one->is_replayed ? change_of(one->picked, words) : (change){.apply = leave_alone, .words = words};
}
