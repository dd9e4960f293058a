#include "control/lasting.h"

#include "base/error.h"
#include "control/journal_folder.h"

#include <errno.h>
#include <unistd.h>

static int open_lasting(struct journal *lasting, int folder)
{
    char name[JOURNAL_NAME_MAX];
    journal_lasting_name(name);
    int result = journal_open(lasting, folder, name);
    if (result == -ENOENT)
        return journal_create(lasting, folder, name);
    if (result == 0 && lasting->user != geteuid())
        return fail(EPERM,
                    "the journal %s" JOURNAL_FOLDER "/%s belongs to another user: inspect and remove it",
                    journal_root(), name);
    if (result == 0)
        result = journal_read(lasting);
    if (result < 0 || lasting->boot)
        return result;
    /* Its writer died before the first entry. */
    journal_remove(lasting, folder);
    journal_close(lasting);
    return journal_create(lasting, folder, name);
}

int lasting_take_over(struct journal *journal)
{
    int folder = journal_folder_enter(true);
    if (folder < 0)
        return folder;
    struct journal lasting;
    struct text lines = {0};
    int result = open_lasting(&lasting, folder);
    if (result == 0)
        result = journal_read(journal);
    for (size_t i = 0; result == 0 && i < journal->count; i++) {
        const struct journal_entry *entry = &journal->entries[i];
        const struct journal_entry *earlier = journal_find(&lasting, entry->driver, entry->address);
        if (!earlier || earlier->state < entry->state)
            journal_add_line(&lines, entry);
    }
    if (result == 0)
        result = journal_append(&lasting, &lines);
    if (result == 0)
        journal_remove(journal, folder);
    text_free(&lines);
    journal_close(&lasting);
    journal_folder_leave(folder);
    return result;
}
