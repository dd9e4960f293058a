/* ergmeter set: changes the machine's settings until `ergmeter restore`. */
#include "base/error.h"
#include "base/json.h"
#include "control/hold.h"
#include "control/preview.h"
#include "output.h"
#include "report/table.h"
#include "setting_options.h"

#include <ergmeter.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

struct request {
    struct settings settings;
    struct change_list changes;
    struct preview preview;
    bool dry_run;
};

static bool changes_anything(const struct preview *preview)
{
    for (size_t i = 0; i < preview->count; i++)
        if (preview->rows[i].changes)
            return true;
    return false;
}

static void add_remark(struct text *out, const char *label, const char *remark)
{
    text_add(out, label);
    text_printable(out, remark);
    text_add(out, "\n");
}

static void render_text(const void *result, struct text *out)
{
    const struct request *request = result;
    struct table table = {0};
    const char *refusal = NULL;
    if (sysroot())
        text_add(out, "In the files under ERGMETER_SYSROOT, not on this machine.\n");
    for (size_t i = 0; i < request->preview.count; i++) {
        const struct preview_row *row = &request->preview.rows[i];
        table_left(&table, "%s", row->name);
        if (row->changes)
            table_left(&table, "%s%s-> %s", row->before ? row->before : "", row->before ? " " : "",
                       row->after);
        else
            table_left(&table, "%s already", row->before);
        table_end_row(&table);
        refusal = refusal ? refusal : row->refusal;
    }
    table_finish(&table, "", out);
    for (size_t i = 0; i < request->changes.notes.count; i++)
        add_remark(out, "note: ", request->changes.notes.items[i]);
    if (request->dry_run && refusal)
        add_remark(out, "Without --dry-run this would be refused: ", refusal);
    text_add(out, request->dry_run ? "Nothing was written (--dry-run).\n"
                  : changes_anything(&request->preview)
                      ? "This lasts until `ergmeter restore`, or the next boot.\n"
                      : "Nothing had to change.\n");
}

static void render_json(const void *result, struct text *out)
{
    const struct request *request = result;
    struct json json = {.text = out};
    json_object_open(&json, NULL);
    json_put_number(&json, "format", 1);
    json_put_optional(&json, "sysroot", sysroot());
    json_put_bool(&json, "dry_run", request->dry_run);
    json_array_open(&json, "changes");
    for (size_t i = 0; i < request->preview.count; i++) {
        const struct preview_row *row = &request->preview.rows[i];
        json_object_open(&json, NULL);
        json_put_string(&json, "name", row->name);
        json_put_string(&json, "old", row->before);
        json_put_string(&json, "new", row->after);
        json_put_bool(&json, "differs", row->changes);
        json_put_optional(&json, "reason", row->refusal);
        json_object_close(&json);
    }
    json_array_close(&json);
    json_put_names(&json, "notes", request->changes.notes);
    json_object_close(&json);
    json_end_line(&json);
}

static void render_csv(const void *result, struct text *out)
{
    const struct request *request = result;
    text_add(out, "name,old,new,differs,reason,dry_run,sysroot\n");
    for (size_t i = 0; i < request->preview.count; i++) {
        const struct preview_row *row = &request->preview.rows[i];
        const char *fields[] = {row->name,    row->before,
                                row->after,   row->changes ? "true" : "false",
                                row->refusal, request->dry_run ? "true" : "false",
                                sysroot()};
        for (size_t f = 0; f < COUNT_OF(fields); f++)
            csv_text(out, fields[f]);
        csv_end_row(out);
    }
}

/* A sweep's results may well be in a folder such as runs/threads=4/. */
static bool is_file(const char *operand)
{
    struct setting_name name;
    return strcmp(operand, "-") == 0 ||
           (access(operand, F_OK) == 0 && (!strchr(operand, '=') || strchr(operand, '/'))) ||
           (!strchr(operand, '=') && setting_name_parse(&name, operand) < 0 && strpbrk(operand, "./") &&
            !strchr("0123456789", *operand));
}

/* The words are joined, so that `turbo = off` and `max-frequency=1.6 GHz` need no quotes. */
static int read_operands(struct settings *settings, const struct arguments *arguments)
{
    struct text words = {0};
    int error = 0;
    for (size_t i = 0; !error && i < arguments->operand_count; i++) {
        if (is_file(arguments->operands[i]))
            error = settings_read(settings, arguments->operands[i]);
        else
            text_printf(&words, "%s%s", words.length ? " " : "", arguments->operands[i]);
    }
    if (!error && words.length)
        error = settings_add(settings, text_string(&words));
    text_free(&words);
    return error;
}

static int read_request(struct request *request, const struct arguments *arguments)
{
    struct settings *settings = &request->settings;
    if (!arguments->operand_count && !option_value(arguments, "settings"))
        return fail(EINVAL, "set needs NAME=VALUE or a settings file: `ergmeter get` lists the names");
    int error = setting_options_read(settings, arguments);
    if (!error)
        error = read_operands(settings, arguments);
    return error ? error : settings_require_machine_only(settings);
}

static int carry_out(struct request *request, const struct arguments *arguments)
{
    struct outputs outputs = {0};
    struct hold *hold = NULL;
    int error = request->dry_run ? 0 : hold_open(&hold, HOLD_UNTIL_RESTORE);
    if (!error)
        error = settings_plan(&request->settings, NULL, &request->changes);
    if (!error)
        error = preview_make(&request->preview, &request->changes);
    if (!error)
        error = outputs_open(&outputs, arguments, stdout);
    if (!error && hold)
        error = hold_apply(hold, &request->changes);
    int closed = hold_close(hold);
    error = error ? error : closed;
    if (!error)
        return outputs_write(&outputs, &(struct renderers){render_text, render_json, render_csv}, request);
    outputs_close(&outputs);
    return error;
}

static int run(const struct arguments *arguments)
{
    struct request request = {.dry_run = option_value(arguments, "dry-run") != NULL};
    int status = 0;
    if (read_request(&request, arguments) < 0)
        status = complain(EXIT_USAGE, "%s", erg_error());
    else if (carry_out(&request, arguments) < 0)
        status = complain(EXIT_FAILED, "%s", erg_error());
    preview_free(&request.preview);
    change_list_free(&request.changes);
    settings_free(&request.settings);
    return status;
}

const struct command command_set = {
    .name = "set",
    .operands = "NAME[.PART]=VALUE... | FILE",
    .summary = "change the machine's settings, until `ergmeter restore`",
    .options = (const struct option_spec[]){{'n', "dry-run", NULL, "show each change, and write nothing"},
                                            OPTION_SETTINGS,
                                            OPTION_ALLOW_MSR,
                                            OPTION_JSON,
                                            OPTION_CSV,
                                            {0}},
    .run = run,
};
