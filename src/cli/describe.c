/* The man page and the shell completions, made from the tables of commands and options so that they cannot go stale. */
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static void print_option_words(uint64_t takes)
{
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if ((takes | TAKES(HELP)) >> id & 1)
            printf(" --%s", option_infos[id].name);
}

/* Sets $options for the command among the words so far, and $choices for the option before the cursor. */
static void print_choices(const char *words, const char *previous)
{
    printf("    local word choices options='");
    for (const command *each = commands; each->name; each++)
        printf(" %s", each->name);
    print_option_words(commands[0].takes | TAKES(VERSION));
    printf("'\n    for word in %s; do\n        case $word in\n", words);
    for (const command *each = commands; each->name; each++) {
        printf("        %s) options='", each->name);
        print_option_words(each->takes);
        printf("'; break ;;\n");
    }
    printf("        esac\n    done\n    case %s in\n"
           "    --format | -f) choices='table markdown csv json' ;;\n"
           "    --kind) choices='prefill decode mixed draft verify' ;;\n"
           "    --phase) choices='forward backward recompute optimizer data unknown' ;;\n"
           "    --scopes) choices='auto recorder paths mstx modules ranges python compiled' ;;\n"
           "    --to) choices='perfetto chrome folded sqlite xlsx tvm html digest' ;;\n"
           "    --by) choices='module phase op shapes kernel kernels class source rank device stream step' ;;\n"
           "    esac\n",
           previous);
}

static void print_bash(void)
{
    printf("_opledger() {\n");
    print_choices("\"${COMP_WORDS[@]:1:COMP_CWORD-1}\"", "$3");
    printf("    mapfile -t COMPREPLY < <(compgen -W \"${choices:-$options}\" -- \"$2\")\n"
           "    if [[ -z $choices && $2 != -* ]]; then\n"
           "        [[ $options == *summary* ]] || COMPREPLY=()\n"
           "        mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen -f -- \"$2\")\n"
           "    fi\n}\ncomplete -o filenames -F _opledger opledger\n");
}

static void print_zsh(void)
{
    printf("#compdef opledger\n");
    print_choices("${words[2,CURRENT-1]}", "${words[CURRENT-1]}");
    printf("    if [[ -n $choices || $PREFIX == -* || $options == *summary* ]]; then\n        compadd -- "
           "${=choices:-$options}\n    fi\n"
           "    [[ -n $choices || $PREFIX == -* ]] || _files\n");
}

static void print_roff(const char *before, const char *words)
{
    printf("%s\\&", before);
    for (; *words; words++)
        printf(*words == '-'    ? "\\-"
               : *words == '\\' ? "\\e"
               : *words == '\'' ? "\\(aq"
               : *words == '\n' ? "\n.br\n\\&"
                                : "%c",
               *words);
    printf("\n");
}

static void print_man(void)
{
    printf(".TH OPLEDGER 1 \"\" \"opledger %s\"\n.SH NAME\nopledger \\- tell where a training or inference step's time "
           "went\n"
           ".SH SYNOPSIS\n.B opledger\n[\\fICOMMAND\\fR] [\\fIOPTIONS\\fR] \\fIPATH\\fR...\n.SH DESCRIPTION\n"
           "Reads PyTorch, JAX, Nsight Systems, AMD, Ascend and TVM profiles, recordings and digests.\n"
           "A PATH is a file, plain or compressed, a folder of them, or \\- for standard input.\n"
           "Every nanosecond of a device's timeline is charged to exactly one row.\n.SH COMMANDS\n",
           opl_version());
    for (const command *each = commands; each->name; each++) {
        printf(".TP\n\\fB%s\\fR ", each->name);
        print_roff("", each->operands);
        print_roff("", each->brief);
        print_roff(".br\n", each->details);
        print_roff(".RS\n.nf\n", each->examples);
        printf(".fi\n.RE\n");
    }
    printf(".SH OPTIONS\n\\fBopledger\\fR \\fICOMMAND\\fR \\fB\\-\\-help\\fR lists those that a command takes.\n");
    for (const option_info *info = option_infos; info < option_infos + OPTION_COUNT; info++) {
        printf(".TP\n\\fB\\-\\-%s\\fR ", info->name);
        print_roff("", info->value ? info->value : "");
        print_roff("", info->help);
    }
    printf(".SH EXIT STATUS\n0 answered; 1 an input or output failed; 2 wrong usage; 3 \\fBdiff \\-\\-fail\\-above\\fR "
           "tripped; 4 \\fBdiff \\-\\-fail\\-unsure\\fR could not decide.\n");
}

int run_describe(const invocation *call)
{
    const char *wanted = call->operand_count == 1 ? call->operands[0] : "";
    void (*print)(void) = !strcmp(wanted, "bash")   ? print_bash
                          : !strcmp(wanted, "zsh")  ? print_zsh
                          : !strcmp(wanted, "man")  ? print_man
                          : !strcmp(wanted, "json") ? print_commands_as_json
                                                    : NULL;
    if (!print)
        return complain(EXIT_USAGE, "describe takes bash, zsh, man or json");
    print();
    return finish_output();
}
